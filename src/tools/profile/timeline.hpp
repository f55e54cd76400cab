// A rank's calls in order, in bounded memory. When it is full, the shorter half of them is dropped, so that it covers
// the whole run.
#pragma once

#include <algorithm>

#include "tools/profile/records.hpp"

namespace chorus::tools {

class Timeline {
public:
    /// `capacity` is at least 2.
    explicit Timeline(Count capacity) : capacity_(capacity) {}

    /// A call that polled `in_vain` joins the one just before it, if that did the same from the same place.
    void add(const TraceEvent& event, bool in_vain) {
        const bool joins = std::exchange(polling_, in_vain) && in_vain && event.site == last_.site &&
                           event.thread == last_.thread && event.start - last_.start - last_.duration < longest_gap;
        if (!joins) return keep(std::exchange(last_, event));
        last_.duration = event.start + event.duration - last_.start;
        last_.waiting += event.waiting;
        ++last_.calls;
    }

    /// Fills in the events and what was dropped, and starts afresh.
    void move_to(RankTrace& trace) {
        keep(last_);
        trace.events = std::move(events_);
        trace.dropped = dropped_;
        trace.longest_dropped = threshold_;
        *this = Timeline(capacity_);
    }

private:
    static constexpr Nanoseconds longest_gap = 10 * microsecond;

    void keep(const TraceEvent& event) {
        if (event.calls == 0) return;
        if (event.duration > threshold_ && std::ssize(events_) == capacity_) thin_out();
        if (event.duration > threshold_) {
            events_.push_back(event);
        } else {
            dropped_ += event.calls;
        }
    }

    void thin_out() {
        std::vector<Nanoseconds> durations(events_.size());
        std::ranges::transform(events_, durations.begin(), &TraceEvent::duration);
        const auto median = durations.begin() + (std::ssize(durations) - 1) / 2;
        std::ranges::nth_element(durations, median);
        threshold_ = *median;
        std::erase_if(events_, [&](const TraceEvent& event) {
            if (event.duration <= threshold_) dropped_ += event.calls;
            return event.duration <= threshold_;
        });
    }

    Count capacity_;
    std::vector<TraceEvent> events_;
    TraceEvent last_{.calls = 0};  ///< Not among them yet, because it may grow.
    bool polling_ = false;
    Nanoseconds threshold_ = -1;
    Count dropped_ = 0;
};

}  // namespace chorus::tools
