// A worker's paused tasks: those that can go on, and those that wait for a condition.
#pragma once

#include "base/basics.hpp"
#include "base/list.hpp"

namespace chorus {

class Schedule;

class TaskQueue {
public:
    void add_ready(Schedule& schedule);
    void add_watching(Schedule& schedule);

    /// Takes it out, if it is here.
    void remove(Schedule& schedule);

    [[nodiscard]] bool empty() const { return ready_.empty() && watchers_ == 0; }

    /// Resumes the tasks that can go on, and says whether there was one. It checks only a few conditions, in rotation,
    /// so that a poll takes constant time however many tasks wait.
    bool resume_ready() { return !empty() && resume_all_ready(); }

    /// The same for only those that are Schedule::unattended, for a thread that must not call the program.
    bool resume_unattended();

    /// For a thread that is about to sleep, or to say that it is stalled. Says whether a task can go on.
    bool check_all_conditions() { return watchers_ > conditions_per_poll && check_conditions(watchers_); }

    /// In constant time, whether a task can go on. If there are too many conditions to check, the answer is `unsure`.
    bool may_go_on(bool unsure) {
        return !empty() && (check_conditions(conditions_per_poll) || (unsure && watchers_ > conditions_per_poll));
    }

private:
    static constexpr Count conditions_per_poll = 16;

    bool check_conditions(Count most);
    bool resume_all_ready();

    List<Schedule> ready_;
    List<Schedule> watching_;
    Count watchers_ = 0;
};

}  // namespace chorus
