// An aggregator's work on the file: many ranks' small blocks, in few large system calls.
#pragma once

#include "io/region.hpp"
#include "io/storage.hpp"
#include "process/pooled.hpp"

namespace chorus {

/// The part of one rank's access that one aggregator handles in one round. Both hold one of these.
struct Portion {
    struct Label {
        Count stretches = 0;
        Count bytes = 0;
    };

    Rank partner;
    Label label = {};
    std::vector<Stretch> stretches = {};  ///< They ascend.
    Buffer data = {};                     ///< Contiguous at the aggregator.
    Count moved = 0;
};

/// Memory that is kept from round to round, because fresh pages cost more than copying into them.
class Workspace {
public:
    std::byte* take(Count bytes) {
        if (std::cmp_less(memory_.size(), bytes)) memory_ = Scratch(bytes);
        return memory_.data();
    }

private:
    Scratch memory_;
};

/// Reads the whole span of the portions, or writes each run of bytes that they cover.
void aggregate(Storage& storage, Direction direction, std::span<Portion> portions, Workspace& workspace);

}  // namespace chorus
