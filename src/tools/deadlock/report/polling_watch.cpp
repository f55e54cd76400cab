#include "tools/deadlock/report/polling_watch.hpp"

#include <algorithm>

namespace chorus::launcher {
namespace {

/// CPU time for each test: in a tight loop, and in one that sleeps, where waking up takes the most.
constexpr Nanoseconds longest_busy_turn = 20 * microsecond;
constexpr Nanoseconds longest_sleepy_turn = millisecond;

bool has_only_polled(const RankAnswer& before, const RankAnswer& after, Nanoseconds apart) {
    const Count tests = after.empty_tests - before.empty_tests;  // Modulo 2^32.
    const Nanoseconds used = after.cpu_time - before.cpu_time;
    return tests > 0 && used / tests <= (used < apart / 10 ? longest_sleepy_turn : longest_busy_turn);
}

}  // namespace

bool only_polls(const Snapshot& earlier, const Snapshot& later, Nanoseconds apart) {
    bool any_polls = false;
    for (std::size_t rank = 0; rank < later.size(); ++rank) {
        if (later[rank].exit) continue;
        const auto& before = earlier[rank].answer;
        const auto& after = later[rank].answer;
        if (!before || !after) return false;
        if (has_only_polled(*before, *after, apart)) {
            any_polls = true;
        } else if (after->stall == 0 || after->stall != before->stall) {
            return false;
        }
    }
    return any_polls;
}

void PollingWatch::hear(Quiescence quiescence) {
    if (quiescence.idle == idle_since_.has_value()) return;
    idle_since_.reset();
    next_question_.cancel();
    if (!quiescence.idle || patience_ == 0) return;
    idle_since_ = now();
    look_after(patience_);
}

void PollingWatch::stop() {
    patience_ = 0;
    hear({});
}

void PollingWatch::ask_after(Nanoseconds pause, Inquiry::Recipient recipient) {
    loop_.set(next_question_, now() + std::min(pause, INT64_MAX / 2), [this, recipient = std::move(recipient)] {
        inquiry_.ask([this, recipient, since = idle_since_](const Snapshot& snapshot) {
            if (idle_since_ == since) recipient(snapshot);
        });
    });
}

void PollingWatch::look_after(Nanoseconds pause) {
    ask_after(pause, [this](const Snapshot& earlier) {
        const Nanoseconds between = std::clamp(patience_, 200 * millisecond, second);
        ask_after(between, [this, earlier, first_round = now()](const Snapshot& later) {
            // Ever rarer questions leave a job alone that computes between its tests.
            if (!only_polls(earlier, later, now() - first_round)) return look_after((now() - *idle_since_) / 2);
            stop();
            report_(later);
        });
    });
}

}  // namespace chorus::launcher
