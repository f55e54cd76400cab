// The variables from which scripts and programs learn their place in the job: ours, Open MPI's and Hydra's.
#pragma once

#include "launcher/processes/environment.hpp"

namespace chorus::launcher {

/// Tells scripts which rank they are, and mpiexec that it runs inside a job.
inline constexpr const char* rank_variable = "CHORUS_JOB_RANK";

/// Removes what the launcher that started mpiexec has said about its own job. A rank would take that for its place, or
/// for an invitation to join.
void forget_outer_job(Environment& environment);

void set_job_sizes(Environment& environment, Count size, Count local_size);
void set_ranks(Environment& environment, Rank rank, int local_rank);

}  // namespace chorus::launcher
