// From the command line to a plan: which rank runs what on which host.
#pragma once

#include "launcher/options.hpp"

namespace chorus::launcher {

struct Destination {
    std::string name;
    std::string launcher;  ///< Empty for this machine.
};

struct Layout {
    Plan plan;
    std::vector<Destination> hosts;  ///< Those that have ranks, as the seats number them.
};

/// Checks the parameters, and puts those from the command line into this process's environment for ranks to inherit.
void apply_parameters(const Options& options);

Layout lay_out(const Options& options);

}  // namespace chorus::launcher
