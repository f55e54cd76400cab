// Makes every kind of failure give the seed, the step and the command that repeats it: a failed check, an MPI error, a
// crash, a hang, and the signal with which mpiexec ends a job.
#pragma once

#include <cstdint>
#include <string>

#include "support/cases.hpp"

namespace test {

/// Error handlers that fail the test. Communicators and files inherit theirs, but for those made from groups.
inline MPI_Errhandler fail_on_comm_error = MPI_ERRHANDLER_NULL;
inline MPI_Errhandler fail_on_window_error = MPI_ERRHANDLER_NULL;

void watch_for_failures();
void stop_watching_for_failures();

void note_program(std::uint64_t seed);
void note_step(int thread, const std::string& step);
void note_detail(const std::string& detail);  ///< Of this thread's step.

}  // namespace test
