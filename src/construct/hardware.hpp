// Communicators of the processes that share a machine, a part of one, or a process set.
#pragma once

#include <optional>
#include <string>

#include "comm/comm.hpp"

namespace chorus {

/// For each type of resource, whether this process is confined to one of them.
Hints describe_resources(Worker& worker);

/// Null for a process that is not confined to one such resource, and for a type that is not known.
Ref<Comm> split_by_resource(Comm& parent, std::string_view type, int key);

Ref<Comm> split_by_process_set(Comm& parent, std::string_view name, int key);

struct Subdivision {
    Ref<Comm> comm;  ///< Null if no resource divides the processes.
    std::string type;
};

/// By the largest type of resource that not all of the processes share.
Subdivision subdivide(Comm& parent, int key);

}  // namespace chorus
