// The variables in which mpiexec tells the ranks about the slots of their job.
#pragma once

namespace chorus {

/// How many there are. A spawned job keeps its parents' number.
inline constexpr const char* slots_variable = "CHORUS_JOB_SLOTS";

/// Those that have no rank, as for `mpiexec -hosts`. Empty if the job was given only one host.
inline constexpr const char* free_slots_variable = "CHORUS_JOB_FREE_SLOTS";

/// How their hosts are reached, as for `mpiexec --launcher`. Empty for the batch system's way.
inline constexpr const char* free_slots_launcher_variable = "CHORUS_JOB_LAUNCHER";

}  // namespace chorus
