// When a time limit or a deadlock ends a job, mpiexec first asks for the ranks' records. A rank may be anywhere then,
// in MPI or outside, so under --profile and --trace it has a thread that sleeps until that moment.
#pragma once

#include "runtime/job_page.hpp"

namespace chorus::tools {

/// The thread calls `send` with the library lock. Says whether it could be started.
bool start_sender_of_last_records(RankState& state, void (*send)());

/// For when MPI has stopped. A program whose main thread leaves by pthread_exit ends only with its last thread.
void dismiss_sender_of_last_records(RankState& state);

}  // namespace chorus::tools
