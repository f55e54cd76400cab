// The part of mpiexec that sees the whole job: it gives every host its orders, and hears what happens there.
#pragma once

#include "launcher/debugger/process_table.hpp"
#include "launcher/placement/mapping.hpp"
#include "launcher/processes/keeper.hpp"
#include "launcher/processes/spawner.hpp"

namespace chorus::launcher {

/// Runs the job to its end. The outcome has mpiexec's exit status.
Outcome run_job(const Options& options, const JobMap& map, const std::optional<Spawner>& spawner, ProcessTable& processes);

}  // namespace chorus::launcher
