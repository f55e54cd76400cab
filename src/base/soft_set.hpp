// The standard's notation for the sizes that a job may have: mpiexec's -soft, and the info key of MPI_Comm_spawn.
#pragma once

#include <optional>
#include <string_view>

namespace chorus {

/// The largest number from 0 to `most` in a list such as "2:10:2,7". Fails if `set` is not such a list.
std::optional<int> largest_in_set(std::string_view set, int most);

}  // namespace chorus
