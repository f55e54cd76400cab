// What files keep for the whole process.
#pragma once

#include <list>
#include <set>

#include "io/representation.hpp"
#include "object/error_handler.hpp"

namespace chorus {

struct FileState {
    Ref<ErrorScope> default_scope;
    std::list<Representation> representations;
    std::set<std::string> hints_warned_of;
};

}  // namespace chorus
