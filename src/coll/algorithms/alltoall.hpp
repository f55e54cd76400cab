// What the all-to-all algorithms share that pack short blocks together, and send the others straight to their ranks.
//
// The sender's size decides a block's route. The receiver goes by its room, which programs often make larger than it
// need be, so it has to allow for a block that takes the other route.
#pragma once

#include "coll/collective.hpp"

namespace chorus::coll {

/// Which blocks go straight: those that are longer than `longest_packed`, and perhaps all within the node.
struct Straight {
    [[nodiscard]] Buffer operator()(const Collective& coll, const Blocks& blocks, Rank peer) const {
        const Buffer block = blocks[peer];
        const bool is_near = within_node && coll.worker().peers.shares_memory_with((*coll.comm().group)[peer]);
        return block.size() > longest_packed || is_near ? block : Buffer();
    }

    Count longest_packed = 0;
    bool within_node = false;
};

/// Exchanges those blocks, in place or not, and copies this rank's own.
Task exchange_straight(Collective coll, Blocks send, Blocks receive, Straight straight);

/// Puts a block of `size` bytes in its `room`. If that is more than `longest_packed`, the block comes by itself, and
/// else it is at `packed`, which has to stay as it is until the collective's operations have been awaited.
inline void place_block(const Collective& coll, Rank from, const std::byte* packed, Count size, const Buffer& room,
                        Count longest_packed) {
    const bool awaited_straight = room.size() > longest_packed;
    if (size > longest_packed) {
        if (!awaited_straight) coll.schedule().receive(coll.envelope_from(from), room);
    } else if (awaited_straight) {
        coll.post_on_behalf_of(from, Buffer(packed, size));
    } else {
        if (size > room.size()) coll.report_mismatch(from, size, room.size());
        room.first(size).unpack(packed);
    }
}

/// Needs separate buffers, and the use of a shared area that has large cells.
Task stream_through_cells(Collective coll, Blocks send, Blocks receive);

/// Short blocks cross the network as one message for each ordered pair of nodes.
Task alltoall_by_node(Collective coll, Blocks send, Blocks receive);

}  // namespace chorus::coll
