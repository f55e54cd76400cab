// An exchange in which each rank knows whom it sends to, but not whom it hears from.
#pragma once

#include <map>
#include <vector>

#include "comm/comm.hpp"

namespace chorus {

/// Collective, and returns only once all ranks have entered. Gives the blocks that have come, by their sources. Its
/// cost follows the number of partners, and the logarithm of the number of ranks.
std::map<Rank, std::vector<std::byte>> sparse_exchange(Comm& comm, const std::map<Rank, Buffer>& outgoing);

}  // namespace chorus
