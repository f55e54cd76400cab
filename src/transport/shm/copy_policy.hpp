// Writing long payloads into memory that other cores have read, by the quicker of two routes.
#pragma once

#include <algorithm>
#include <array>

#include "base/clock.hpp"
#include "datatype/buffer.hpp"

namespace chorus {

/// Between cores that share no cache, going through main memory is twice as fast as taking each line back from the
/// reader. Between those that do, it is slower. A virtual machine does not say which holds, and may move its cores at
/// any time, so both routes are timed as they are used.
class CopyPolicy {
public:
    static bool suits(const Buffer& payload) { return payload.size() >= 8 * KiB && payload.contiguous(); }

    [[gnu::noinline]] void fill(std::byte* place, const Buffer& payload) {
        // Memory has to be clearly quicker to write, because it is slower to read.
        const bool memory_wins = 2 * cost_[cached] > 3 * cost_[non_temporal];
        const bool trial = ++fills_ % fills_per_trial == 0;
        const Route route = memory_wins != trial ? non_temporal : cached;

        const Nanoseconds began = now();
        (route == cached ? copy_bytes : copy_non_temporal)(place, payload.data(), payload.size());
        const Nanoseconds taken = (now() - began) * MiB / payload.size();
        // A page fault or an interrupt moves the estimate only a little.
        cost_[route] = (cost_[route] + std::min(taken, 3 * cost_[route] / 2)) / 2 + 1;
    }

private:
    enum Route : std::uint8_t { cached, non_temporal };

    static constexpr unsigned fills_per_trial = 32;

    std::array<Nanoseconds, 2> cost_{50 * microsecond, 100 * microsecond};  ///< Of a MiB, by each route.
    unsigned fills_ = 0;
};

}  // namespace chorus
