// Which rank runs what on which host.
#pragma once

#include "launcher/common/messages.hpp"

namespace chorus::launcher {

struct Destination {
    std::string name;
    std::string launcher;  ///< Empty for this machine.
};

struct JobMap {
    JobSpec spec;
    std::vector<Destination> hosts;  ///< Those that have ranks, as the placements number them.
};

}  // namespace chorus::launcher
