// From the command line to a job map: which rank runs what on which host.
#pragma once

#include "launcher/common/job_map.hpp"
#include "launcher/options/options.hpp"

namespace chorus::launcher {

/// Checks the parameters, and puts those from the command line into this process's environment for ranks to inherit.
void apply_parameters(const Options& options);

JobMap map_job(const Options& options);

}  // namespace chorus::launcher
