// Sequencer: lets tasks use something one at a time, in the order of their calls.
#pragma once

#include <map>

#include "engine/task/schedule.hpp"

namespace chorus {

/// A task that waits for its number is not polled, so a long queue of them costs the worker nothing.
///
/// If a task with a number is aborted, what it was using is out of step with the other ranks for good. So the sequencer
/// fails: the tasks that wait are aborted too, and later ones throw the same error.
class Sequencer : Pinned {
public:
    using Number = std::uint64_t;

    /// Every number that is taken must be ended, once it is current.
    [[nodiscard]] Number take() { return taken_++; }

    /// The same, for the task that `schedule` runs.
    [[nodiscard]] Number take(Schedule& schedule) {
        if (schedule.sequencer == nullptr) schedule.sequencer = this;
        return take();
    }

    [[nodiscard]] bool is_current(Number number) const { return number == ended_; }

    /// Whether a wait for `number` is over. Call throw_if_failed() then.
    [[nodiscard]] bool has_come(Number number) const { return is_current(number) || failure_ != 0; }
    [[nodiscard]] bool failed() const { return failure_ != 0; }
    void throw_if_failed() const {
        if (failure_ != 0) throw error_with(failure_);
    }

    struct Wait {
        [[nodiscard]] bool await_ready() const { return sequencer->has_come(number); }
        void await_suspend(std::coroutine_handle<> task) const {
            sequencer->waiting_.emplace(number, schedule);
            schedule->pause(task);
        }
        void await_resume() const { sequencer->throw_if_failed(); }

        Sequencer* sequencer;
        Schedule* schedule;
        Number number;
    };

    /// Pauses the task that `schedule` runs until `number` is current.
    [[nodiscard]] Wait wait(Schedule& schedule, Number number) { return {this, &schedule, number}; }

    /// Ends the current number.
    void end() {
        if (++ended_ != taken_) [[unlikely]]
            wake_next();
    }

    void fail(ErrorCode error) {
        if (failure_ == 0) failure_ = error;
        ended_ = Number{1} << 63;  // No number will be current again.
        for (const auto& [number, schedule] : std::exchange(waiting_, {})) schedule->abort(error);
    }

private:
    [[gnu::noinline]] void wake_next() {
        if (const auto next = waiting_.extract(ended_)) next.mapped()->wake();
    }

    Number taken_ = 0;
    Number ended_ = 0;
    ErrorCode failure_ = 0;
    std::map<Number, Schedule*> waiting_;
};

}  // namespace chorus
