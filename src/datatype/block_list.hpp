// The blocks of an indexed type. There may be millions, so all that has to be known of them is found in one pass.
#pragma once

#include <algorithm>
#include <numeric>

#include "datatype/checked.hpp"
#include "process/pooled.hpp"

namespace chorus {

/// Consecutive elements of an indexed type.
struct Block {
    Block() {}  // NOLINT(*-equals-default, *-member-init): so that a list is not cleared before it is filled.
    Block(Aint displacement, Count length) : displacement(displacement), length(length) {}

    Aint displacement;
    Count length;
};

struct BlockList {
    BlockList() = default;

    /// Of block_at(0) to block_at(count - 1), whose elements have that `extent`. It is quicker to be told if they all
    /// have `one_length`.
    BlockList(Count count, Aint extent, auto block_at, bool one_length = false) : blocks(count) {
        Survey found;
        Block* next = blocks.data();
        // Unsigned, because the blocks may yet turn out to be too far apart for a datatype.
        std::uint64_t end = 0;
        std::uint64_t last_gap = 0;
        for (Count i = 0, step = one_length ? count : 1; i < count; i += step) {
            const Count length = block_at(i).length;
            if (length == 0) continue;
            const Aint reach = checked_product(length - 1, extent);
            Aint lowest = INT64_MAX;
            Aint highest = INT64_MIN;
            for (Count k = i; k < i + step; ++k) {
                const Aint first = block_at(k).displacement;
                *next++ = {first, length};
                lowest = std::min(lowest, first);
                highest = std::max(highest, first);
                // These are counted without a branch, which uneven places would mislead every other time.
                const std::uint64_t gap =
                    first - std::exchange(end, static_cast<std::uint64_t>(reach) + extent + first);
                found.adjoining += static_cast<Count>(gap == 0);
                found.changes_of_gap += static_cast<Count>(std::exchange(last_gap, gap) != gap);
            }
            found.lowest = std::min(found.lowest, checked_sum(lowest, std::min<Aint>(reach, 0)));
            found.highest = std::max(found.highest, checked_sum(highest, std::max<Aint>(reach, 0)));
            found.elements = checked_sum(found.elements, checked_product(step, length));
            if (length != found.unit && found.unit != 1) found.unit = std::gcd(found.unit, length);
        }
        blocks.resize(next - blocks.data());
        survey = found;
    }

    struct Survey {
        Count elements = 0;
        Aint lowest = INT64_MAX;  ///< Of the elements' displacements.
        Aint highest = INT64_MIN;
        Count unit = 0;       ///< The greatest common divisor of the lengths.
        Count adjoining = 0;  ///< Blocks that begin where the one before them ends.
        Count changes_of_gap = 0;
    };

    PoolVector<Block> blocks;  ///< None has the length zero.
    Survey survey;
};

}  // namespace chorus
