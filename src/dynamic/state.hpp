// What connecting, spawning and publishing keep for the whole process.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "engine/operation.hpp"
#include "os/descriptor.hpp"

namespace chorus {

class Port;
class Publication;
class SpawnedJob;

struct DynamicState {
    std::map<std::string, std::shared_ptr<Port>, std::less<>> ports;             ///< By name.
    std::map<std::string, std::shared_ptr<Publication>, std::less<>> published;  ///< By service.

    /// The short lock guards it, so a forked child finds it whole.
    std::set<Descriptor*> own_sockets;

    std::vector<std::shared_ptr<SpawnedJob>> spawned;
    pid_t spawner = 0;

    /// Numbers are used again, so it takes the context as well to recognise the parents' communicator.
    Number parent_number = 0;
    Context parent_context = 0;
};

}  // namespace chorus
