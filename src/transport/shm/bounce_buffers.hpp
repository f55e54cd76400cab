// Bounce buffers: buffers in a node's shared memory that change hands with the payloads that they carry.
//
// A cache line of a ring crosses between cores twice a lap, to be read and to be written again. Whoever has read a
// bounce buffer keeps it, and fills it next while it is still in the cache, so where data flows both ways a line
// crosses once. Where it flows one way the sender runs out of them and uses the ring, so none ever has to be sent back.
#pragma once

#include <vector>

#include "transport/link.hpp"

namespace chorus {

class BounceBuffers {
public:
    using Index = std::uint32_t;

    static Count bytes_for(int local_ranks) { return Count{local_ranks} * per_rank(local_ranks) * spacing; }

    /// Holds none, and can find none.
    BounceBuffers() = default;

    /// `memory` has bytes_for() all the node's ranks.
    BounceBuffers(std::byte* memory, int local_rank, int local_ranks) : memory_(memory) {
        const int count = per_rank(local_ranks);
        for (int own = count - 1; own >= 0; --own) keep(local_rank * count + own);
    }

    [[nodiscard]] Count held() const { return std::ssize(held_); }
    [[nodiscard]] std::byte* address(Index buffer) const { return memory_ + buffer * spacing; }

    void keep(Index buffer) { held_.push_back(buffer); }

    /// The one that was read last.
    Index give() {
        const Index buffer = held_.back();
        held_.pop_back();
        return buffer;
    }

private:
    /// More let longer messages leave at once, but only help while those of the whole node fit in its cache.
    static int per_rank(int local_ranks) { return local_ranks <= 16 ? 16 : 8; }

    /// Not whole pages, or short payloads would all compete for the same few places in the cache.
    static constexpr Count spacing = max_payload + KiB;

    std::byte* memory_ = nullptr;
    std::vector<Index> held_;
};

}  // namespace chorus
