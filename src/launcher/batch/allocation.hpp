// What a batch system has given the job that mpiexec runs in.
#pragma once

#include "launcher/common/messages.hpp"
#include "launcher/options/host_list.hpp"

namespace chorus::launcher {

struct Allocation {
    struct Node {
        HostEntry host;

        /// What else the system's command needs to reach it: Slurm's component of a heterogeneous job, the line of
        /// PBS's node file, or the rank of Flux's broker.
        int place = 0;
    };

    std::string launcher;     ///< The system's name for --launcher; empty outside any allocation that can be read.
    std::vector<Node> nodes;  ///< In the system's order. A node may come more than once.
    Words remarks;            ///< On what is not used.
};

/// If systems are nested, the innermost's. Fails if its description makes no sense.
Allocation read_allocation();

/// What Slurm appends to its variables' names, for each component of the job.
Words slurm_component_suffixes();

}  // namespace chorus::launcher
