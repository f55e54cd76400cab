#include "engine/schedule.hpp"

#include "base/log.hpp"

namespace chorus {

constinit Immortal<Queue<Schedule>> Schedule::ready;
constinit Immortal<Queue<Schedule>> Schedule::watching;

ErrorCode Task::code_of_current_exception() {
    try {
        throw;
    } catch (const std::exception& exception) {
        return code_of(exception);
    }
}

void Operation::report_to_schedule() {
    std::exchange(schedule, nullptr)->part_finished(*this);
    if (owned_by_schedule_) delete this;
}

void Schedule::part_finished(const Operation& part) {
    if (&part == status_from_) status = std::exchange(status_from_, nullptr)->status;
    record(part.status.error);
    if (--pending_ != resume_at_) return;
    resume_at_ = never;
    ready->push(*this);
}

void Schedule::resume(std::coroutine_handle<> where) {
    if (task_.handle_) {
        if (!task_.handle_.done()) where.resume();
        if (!task_.handle_.done()) return;
        const ErrorCode thrown = task_.handle_.promise().error;
        if (thrown != 0 && pending_ > 0) give_up(thrown);
        record(thrown);
        if (pending_ == 0) task_ = {};  // Else they may still use its arguments.
    }
    conclude();
}

/// The memory that the pending operations use may be gone.
void Schedule::give_up(ErrorCode thrown) {
    abort_job(1, text("{} (with messages in flight, so the job cannot go on)", describe(thrown)));
}

bool Schedule::check_conditions(Count most) {
    for (Count left = std::min(most, watchers); left > 0; --left) {
        Schedule& schedule = watching->pop();
        const bool holds = schedule.condition_->holds();
        (holds ? ready : watching)->push(schedule);
        watchers -= holds ? 1 : 0;
    }
    return !ready->empty();
}

void Schedule::forget_all() {
    *ready = *watching = {};
    watchers = 0;
}

bool Schedule::resume_all_ready() {
    const bool any = check_conditions(conditions_per_turn);
    while (!ready->empty()) {
        Schedule& schedule = ready->pop();
        if (schedule.caller == nullptr || schedule.caller == Call::current()) {
            schedule.resume(schedule.paused_);
        } else {
            schedule.left_for_caller = news = true;
        }
    }
    return any;
}

}  // namespace chorus
