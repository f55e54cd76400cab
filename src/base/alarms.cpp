#include "base/alarms.hpp"

namespace chorus {

bool AlarmQueue::set(Alarm& alarm, Nanoseconds time, std::function<void()> action) {
    alarm.cancel();
    alarm.action_ = std::move(action);
    alarm.place_ = by_time_.emplace(time, &alarm);
    alarm.queue_ = this;
    return alarm.place_ == by_time_.begin();
}

bool AlarmQueue::sound(Nanoseconds time) {
    bool sounded = false;
    while (!empty() && next() <= time) {
        Alarm& alarm = *by_time_.begin()->second;
        sounded |= !alarm.routine;
        alarm.cancel();
        std::exchange(alarm.action_, {})();
    }
    return sounded;
}

}  // namespace chorus
