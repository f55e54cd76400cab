// How a rank's threads sleep, and how others wake them. The platform does the sleeping and the waking.
#pragma once

#include <atomic>
#include <cstdint>

#include "platform/platform.hpp"

namespace chorus {

/// Each rank has one in shared memory. The sleeper arms it, looks for work once more, and then sleeps. The waker makes
/// the work visible and then rings. Both sides use sequentially consistent operations for their two steps, so at least
/// one sees the other's first step and no wake-up is lost. All zeroes is its first state.
struct Doorbell {
    using Armed = std::uint32_t;
    static constexpr std::uint32_t armed_bit = 1;

    Armed arm() { return word.fetch_or(armed_bit) | armed_bit; }

    /// Saves the next waker a system call. Only for when no thread is asleep.
    void disarm() { word.fetch_and(~armed_bit); }

    /// Only a load, unless somebody sleeps.
    void ring(Platform& platform) {
        if (take_ring()) [[unlikely]]
            platform.wake(*this);
    }

    /// Counts a ring, and says whether the caller has to wake the sleepers. If the word changes meanwhile, either
    /// another waker is at work, or the sleeper is up and will look before it sleeps.
    bool take_ring() {
        std::uint32_t seen = word.load();
        return (seen & armed_bit) != 0 && word.compare_exchange_strong(seen, seen + 1);
    }

    std::atomic<std::uint32_t> word;  ///< Adding one to an armed word disarms it and counts the ring.

    /// A futex cannot be waited for along with descriptors. So while a rank waits for some, this names a socket of its
    /// own, to which wakers also send a datagram.
    std::atomic<std::uint64_t> socket;
};

}  // namespace chorus
