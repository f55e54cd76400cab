// Handles and messages that are left when MPI ends.
#pragma once

#include "comm/comm.hpp"
#include "tools/sites.hpp"

namespace chorus::tools {

/// Where the program got a handle.
struct HandleOrigin {
    Kind kind;
    const Site* site;
    bool (*still_held)(Number);
};

/// The call in progress gives the program a handle to `object`.
void remember_origin(const Object& object, bool (*still_held)(Number));

void report_leftovers(Worker& worker);

}  // namespace chorus::tools
