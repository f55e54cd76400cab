// The start, which happens once in a process: joining the job, reading the parameters and making the worker.
//
// Under another launcher, joining takes fences of all ranks: they agree on a secret, and find out who can share memory.
// MPI_Session_init may not wait for that. So it does only the first part, and the rest of the start is deferred.
#pragma once

#include "engine/worker.hpp"

namespace chorus {

/// Returns once the worker runs. If the start has been deferred, a failure ends the job.
void start_once();

/// Does the part that needs no other rank, and says whether the start is deferred. If not, it is for start_once().
bool defer_start();

/// From either of those on. While the start is deferred, it is good for nothing but making groups.
Worker& worker_for_groups();

}  // namespace chorus
