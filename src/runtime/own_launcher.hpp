// A rank's side of Chorus's mpiexec.
#pragma once

#include <optional>

#include "runtime/job.hpp"

namespace chorus {

/// Takes the rank that mpiexec has set aside for this process, and enters its pid in that rank's state.
/// Nothing if mpiexec did not start it, or if it is only a descendant of the process that holds the rank.
std::optional<Job> join_own_launcher();

}  // namespace chorus
