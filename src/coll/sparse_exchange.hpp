// An exchange in which each rank knows whom it sends to, but not whom it hears from.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "comm/comm.hpp"

namespace chorus {

/// Up to this many ranks, a count for each makes a short allreduce, which takes the place of acknowledging every block.
inline constexpr int most_ranks_to_count = 256;

struct SparseBlock {
    Rank partner;
    Buffer data;
};

/// Gets the blocks that are coming, by ascending source and then in the order sent. Their buffers have only a size, and
/// it replaces each with a place of that size. If it throws, the blocks are dropped and no other rank is held up.
using PlaceBlocks = std::function<void(std::span<SparseBlock> incoming)>;

/// Collective, and returns only once all ranks have entered; on an intercommunicator, all of the remote group. Its cost
/// follows the number of blocks, and the logarithm of the number of ranks. Empty blocks arrive like any other.
void sparse_exchange(Comm& comm, std::span<const SparseBlock> outgoing, const PlaceBlocks& place);

/// The same for the library's own use, with at most one block for each rank. Gives the blocks by their sources.
std::map<Rank, std::vector<std::byte>> sparse_exchange(Comm& comm, const std::map<Rank, Buffer>& outgoing);

}  // namespace chorus
