// Actions that are due at certain times. Whoever owns the queue has the clock.
#pragma once

#include <functional>
#include <map>

#include "base/basics.hpp"
#include "base/clock.hpp"

namespace chorus {

class Alarm;

class AlarmQueue : Pinned {
public:
    /// Has `action` called once, at `time`. Says whether that is now the earliest. The action may destroy the alarm.
    bool set(Alarm& alarm, Nanoseconds time, std::function<void()> action);

    [[nodiscard]] bool empty() const { return by_time_.empty(); }

    /// The time of the earliest, or zero if there is none.
    [[nodiscard]] Nanoseconds next() const { return empty() ? 0 : by_time_.begin()->first; }

    /// Runs the actions that are due by `time`. Says whether there was one that is not routine.
    bool sound(Nanoseconds time);

private:
    friend class Alarm;
    using ByTime = std::multimap<Nanoseconds, Alarm*>;

    ByTime by_time_;
};

class Alarm : Pinned {
public:
    ~Alarm() { cancel(); }

    void cancel() {
        if (is_set()) std::exchange(queue_, nullptr)->by_time_.erase(place_);
    }
    [[nodiscard]] bool is_set() const { return queue_ != nullptr; }

    /// No wait depends on the action, so it does not count as work.
    bool routine = false;

private:
    friend class AlarmQueue;

    AlarmQueue* queue_ = nullptr;
    AlarmQueue::ByTime::iterator place_;
    std::function<void()> action_;
};

}  // namespace chorus
