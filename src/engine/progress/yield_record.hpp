// Whether yielding the CPU has been cheap of late.
#pragma once

#include <algorithm>

#include "base/basics.hpp"
#include "base/clock.hpp"

namespace chorus {

/// Yielding is the cheapest way to let another rank run, until a busy process shares the CPU: that one then keeps it
/// for a whole time slice, whereas it would have to make way for a sleeper that is woken. So a slow yield stops all
/// yielding for a while, and for longer each time that the next attempt is slow as well.
class YieldRecord {
public:
    [[nodiscard]] bool advisable(Nanoseconds time) const { return time >= barred_until_; }

    /// Whether the next yield need not be timed. Just after a task switch, the clock's pages are slow to reach.
    bool trusted() { return quick_in_a_row_ >= 2 * many && ++untimed_ % 8 != 0; }

    void note(Nanoseconds began, Nanoseconds ended) {
        if (ended - began < time_slice) {
            ++quick_in_a_row_;
            return;
        }
        penalty_ = quick_in_a_row_ < many ? std::min(2 * penalty_, longest_penalty) : time_slice;
        barred_until_ = ended + penalty_;
        quick_in_a_row_ = 0;
    }

private:
    static constexpr Nanoseconds time_slice = millisecond;
    static constexpr Nanoseconds longest_penalty = 128 * millisecond;
    static constexpr Count many = 16;

    Nanoseconds barred_until_ = 0;
    Nanoseconds penalty_ = time_slice;
    Count quick_in_a_row_ = 0;
    unsigned untimed_ = 0;
};

}  // namespace chorus
