// Whether yielding the CPU has been cheap of late.
#pragma once

#include <algorithm>
#include <utility>

#include "base/basics.hpp"
#include "base/clock.hpp"

namespace chorus {

/// Yielding is the cheapest way to let another rank run, until a busy process shares the CPU: that one then keeps it
/// for a whole time slice, whereas it would have to make way for a sleeper that is woken. So a slow yield stops all
/// yielding for a while, and for longer each time that the next attempt is slow as well.
///
/// The turns of many ranks can add up to as long. Sleeping would then be far slower, because each message would wake
/// its receiver. So a yield is slow only if it lasts a time slice longer than their turns, which are taken to be like
/// this rank's own.
class YieldRecord {
public:
    [[nodiscard]] bool advisable(Nanoseconds time) const { return time >= barred_until_; }

    /// Whether the next yield need not be timed. Just after a task switch, the clock's pages are slow to reach.
    bool trusted() { return quick_in_a_row_ >= 2 * many && ++untimed_ % 8 != 0; }

    void note(Nanoseconds began, Nanoseconds ended, int ranks_per_cpu) {
        const Nanoseconds excess = ended - began - time_slice;
        if (excess < 0 || (ranks_per_cpu > 1 && excess < 2 * own_turn() * ranks_per_cpu)) {
            ++quick_in_a_row_;
            return;
        }
        penalty_ = quick_in_a_row_ < many ? std::min(2 * penalty_, longest_penalty) : time_slice;
        // All ranks try again at the same moment. Beside ranks that sleep, one that yields would be left waiting.
        barred_until_ = round_up(ended + 1, penalty_);
        quick_in_a_row_ = 0;
    }

    Count count = 0;  ///< Of all yields, timed or not.
    Count turns = 0;  ///< How often the program has begun to wait.

private:
    /// The mean since the last call. Zero for a rank that computes for whole time slices, as a busy process does.
    Nanoseconds own_turn() {
        const Nanoseconds used = now(CLOCK_PROCESS_CPUTIME_ID);
        if (turns > 0) turn_ = (used - std::exchange(used_before_, used)) / std::exchange(turns, 0);
        return turn_ < 2 * time_slice ? turn_ : 0;
    }

    static constexpr Nanoseconds time_slice = millisecond;
    static constexpr Nanoseconds longest_penalty = 128 * millisecond;
    static constexpr Count many = 16;

    Nanoseconds barred_until_ = 0;
    Nanoseconds penalty_ = time_slice;
    Count quick_in_a_row_ = 0;
    unsigned untimed_ = 0;
    Nanoseconds used_before_ = 0;
    Nanoseconds turn_ = 0;
};

}  // namespace chorus
