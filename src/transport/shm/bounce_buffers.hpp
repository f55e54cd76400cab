// Bounce buffers: buffers in a node's shared memory that change hands with the payloads that they carry.
//
// A cache line of a ring crosses between cores twice a lap, to be read and to be written again. Whoever has read a
// bounce buffer keeps it, and fills it next while it is still in the cache, so where data flows both ways a line
// crosses once. Where it flows one way, the reader hands back those that it has too many of. That costs more than the
// ring, so the sender seldom collects them, unless a long message would have to wait for room.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "transport/link.hpp"

namespace chorus {

class BounceBuffers {
public:
    using Index = std::uint32_t;

    /// From here on, a payload's copy costs far more than handing its buffer back.
    static constexpr Count long_payload = 8 * KiB;

    /// A buffer on its way.
    struct Parcel {
        Index buffer;
        int sender;  ///< Its local rank.
        int size;    ///< Of its payload.
    };

    static Count bytes_for(int local_ranks) {
        return local_ranks * (tray_spacing + share_among(local_ranks) * spacing);
    }

    /// Holds none, and can find none.
    BounceBuffers() = default;

    /// `memory` has bytes_for() all the node's ranks.
    BounceBuffers(std::byte* memory, int local_rank, int local_ranks, bool preferred)
        : preferred(preferred),
          trays_(memory),
          buffers_(memory + local_ranks * tray_spacing),
          local_rank_(local_rank),
          share_(share_among(local_ranks)) {
        for (int own = share_ - 1; own >= 0; --own) held_.push_back({static_cast<Index>(local_rank * share_ + own), 0});
    }

    [[nodiscard]] Count held() const { return std::ssize(held_); }
    [[nodiscard]] std::byte* address(Index buffer) const { return buffers_ + buffer * spacing; }

    /// Whether it has one to give, for a payload of that size.
    bool any_for(Count size) {
        if (held_.empty() && (++misses_ % misses_per_collection == 0 || (preferred && size >= long_payload))) collect();
        return !held_.empty();
    }

    struct Given {
        Parcel parcel;
        bool is_near;  ///< Most of the payload's room is in this core's cache, or its reader may share this core.
    };

    /// The one that was read last, among those whose last payload was most like this one in size.
    Given give(Count size) {
        if (misfit(held_.back(), size) > 0) bring_best_fit_to_top(size);
        const Held top = held_.back();
        held_.pop_back();
        return {{top.buffer, local_rank_, static_cast<int>(size)}, preferred || 2 * Count{top.cached} > size};
    }

    /// For one that has been read.
    void take(Parcel parcel) {
        if (held() >= share_) return hand_back(parcel);
        held_.push_back({parcel.buffer, parcel.size});
    }

    /// Takes up those that have been handed back.
    [[gnu::noinline]] void collect() {
        if (trays_ == nullptr || tray(local_rank_).load(std::memory_order_relaxed) == 0) return;
        for (Index entry = tray(local_rank_).exchange(0); entry != 0; entry = load<Index>(address(entry - 1)))
            held_.insert(held_.begin(), {entry - 1, 0});
    }

    /// To the ring, for long messages. Where ranks share CPUs, a message is likely to come before its receive, and can
    /// then stay in its buffers.
    const bool preferred = false;

private:
    struct Held {
        Index buffer;
        int cached;  ///< The bytes that this rank has read of it. Any others were last used by another core.
    };

    /// Writing past the cached bytes is several times slower even than reading from another core. And a payload that
    /// uses only some of them leaves the others here, for its receiver to stumble on.
    static Count misfit(Held held, Count size) {
        const Count spare = (held.cached - size) / 256;
        return spare >= 0 ? spare : -4 * spare;
    }

    [[gnu::noinline]] void bring_best_fit_to_top(Count size) {
        const auto best =
            std::ranges::min_element(held_.rbegin(), held_.rend(), {}, [&](Held held) { return misfit(held, size); });
        std::rotate(held_.rbegin(), best, best + 1);
    }

    /// More let longer messages leave at once, but only help while those of the whole node fit in its cache.
    static int share_among(int local_ranks) { return local_ranks <= 16 ? 16 : 8; }

    /// Not whole pages, or short payloads would all compete for the same few places in the cache.
    static constexpr Count spacing = max_payload + KiB;
    static constexpr Count tray_spacing = 2 * cache_line;
    static constexpr unsigned misses_per_collection = 1024;

    /// A stack of the buffers that have been handed back to a rank. Each begins with the entry below it. An entry is an
    /// index plus one, and zero is the end.
    [[nodiscard]] std::atomic<Index>& tray(int local_rank) const {
        return *reinterpret_cast<std::atomic<Index>*>(trays_ + local_rank * tray_spacing);
    }

    [[gnu::noinline]] void hand_back(Parcel parcel) {
        std::atomic<Index>& top = tray(parcel.sender);
        Index below = top.load();
        do {
            store(address(parcel.buffer), below);
        } while (!top.compare_exchange_weak(below, parcel.buffer + 1));
    }

    std::byte* trays_ = nullptr;
    std::byte* buffers_ = nullptr;
    int local_rank_ = 0;
    int share_ = 0;
    unsigned misses_ = 0;
    std::vector<Held> held_;
};

}  // namespace chorus
