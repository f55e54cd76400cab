// Which rank runs what on which host.
#pragma once

#include "launcher/common/messages.hpp"

namespace chorus::launcher {

struct JobMap {
    JobSpec spec;
    std::vector<Destination> hosts;  ///< Those that have ranks, as the placements number them.
    int own_host = -1;               ///< The one whose ranks mpiexec starts itself, if any.
    LaunchMethod method;             ///< For the others.
    Words remarks;
};

}  // namespace chorus::launcher
