// Turns: lets tasks use something one at a time, in the order of their calls.
#pragma once

#include <map>

#include "engine/schedule.hpp"

namespace chorus {

/// A task that waits for its turn is not polled, so a long queue of them costs the engine nothing.
class Turns : Pinned {
public:
    using Number = std::uint64_t;

    /// Every turn that is taken must be ended, once it has come.
    [[nodiscard]] Number take() { return taken_++; }
    [[nodiscard]] bool has_come(Number turn) const { return turn == ended_; }

    struct Wait {
        [[nodiscard]] bool await_ready() const { return turns->has_come(turn); }
        void await_suspend(std::coroutine_handle<> task) const {
            turns->waiting_.emplace(turn, schedule);
            schedule->pause(task);
        }
        void await_resume() const {}

        Turns* turns;
        Schedule* schedule;
        Number turn;
    };

    /// Pauses the task that `schedule` runs until `turn` has come.
    [[nodiscard]] Wait wait(Schedule& schedule, Number turn) { return {this, &schedule, turn}; }

    /// Ends the turn that has come.
    void end() {
        if (++ended_ != taken_) [[unlikely]]
            wake_next();
    }

private:
    [[gnu::noinline]] void wake_next() {
        Operation::news = true;  // The next turn may be that of a thread which waits for has_come().
        if (const auto next = waiting_.extract(ended_)) next.mapped()->wake();
    }

    Number taken_ = 0;
    Number ended_ = 0;
    std::map<Number, Schedule*> waiting_;
};

}  // namespace chorus
