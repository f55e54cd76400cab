#include "engine/task/task_queue.hpp"

#include <algorithm>

#include "engine/task/schedule.hpp"

namespace chorus {

/// Unattended tasks stand first, where they are found at once.
void TaskQueue::add_ready(Schedule& schedule) {
    if (List<Schedule>::is_listed(schedule)) return;  // It has been woken by an abort, and now by its Sequencer.
    schedule.unattended ? ready_.push_front(schedule) : ready_.push(schedule);
}

void TaskQueue::add_watching(Schedule& schedule) {
    watching_.push(schedule);
    ++watchers_;
}

void TaskQueue::remove(Schedule& schedule) {
    if (!List<Schedule>::is_listed(schedule)) return;
    if (std::exchange(schedule.condition_, nullptr) == nullptr) return ready_.remove(schedule);
    watching_.remove(schedule);
    --watchers_;
}

bool TaskQueue::check_conditions(Count most) {
    for (Count left = std::min(most, watchers_); left > 0; --left) {
        Schedule& schedule = watching_.front();
        if (schedule.condition_->holds()) {
            remove(schedule);
            ready_.push(schedule);
        } else {
            watching_.rotate();
        }
    }
    return !ready_.empty();
}

bool TaskQueue::resume_unattended() {
    if (ready_.empty() || !ready_.front().unattended) return false;
    Schedule& schedule = ready_.pop();
    schedule.resume(schedule.paused_);
    return true;
}

bool TaskQueue::resume_all_ready() {
    const bool any = check_conditions(conditions_per_poll);
    while (!ready_.empty()) {
        Schedule& schedule = ready_.pop();
        if (schedule.caller == nullptr || schedule.caller == Call::current()) {
            schedule.resume(schedule.paused_);
        } else {
            schedule.left_for_caller = true;
        }
    }
    return any;
}

}  // namespace chorus
