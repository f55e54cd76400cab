#include "tools/deadlock/report/deadlock_watch.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "process/parameters.hpp"
#include "tools/deadlock/report/picture.hpp"

namespace chorus::launcher {
namespace {

constexpr Nanoseconds before_first_try = 400 * millisecond;

bool is_blocked(const RankView& state) {
    return state.answer ? state.answer->stall != 0 : state.sample && state.sample->stalled;
}

bool all_blocked(const Snapshot& snapshot) {
    return std::ranges::all_of(snapshot, [](const RankView& state) { return state.exit || is_blocked(state); }) &&
           !std::ranges::all_of(snapshot, [](const RankView& state) { return state.exit.has_value(); });
}

}  // namespace

bool looks_deadlocked(const Snapshot& snapshot) {
    const auto has_died = [](const RankView& state) { return state.exit && state.exit->survivable; };
    const bool any_died = std::ranges::any_of(snapshot, has_died);
    Count in_flight = 0;
    for (const RankView& state : snapshot) {
        if (has_died(state)) continue;
        if (any_died && state.exit && state.exit->balance != 0) return false;
        if (!state.exit && (!state.answer || !state.answer->doubt.empty())) return false;
        in_flight += state.exit ? state.exit->balance : state.answer->balance;
    }
    return in_flight == 0 && all_blocked(snapshot);
}

bool proves_deadlock(const Snapshot& earlier, const Snapshot& later) {
    const auto unchanged = [](const RankView& before, const RankView& after) {
        if (before.exit || after.exit) return before.exit && after.exit;
        return before.answer->stall == after.answer->stall && before.answer->balance == after.answer->balance;
    };
    return looks_deadlocked(earlier) && looks_deadlocked(later) && std::ranges::equal(earlier, later, unchanged);
}

DeadlockWatch::DeadlockWatch(EventLoop& loop, bool debugged, Inquiry& inquiry, Verdict& verdict, Console& console)
    : loop_(loop),
      inquiry_(inquiry),
      verdict_(verdict),
      console_(console),
      looking_(parameter("on_deadlock").value != "ignore"),
      ends_job_(parameter("on_deadlock").value == "abort" && !debugged),
      possible_after_(debugged ? 0 : parameter("possible_deadlock_after").number),
      polling_watch_(loop, inquiry, looking_ ? possible_after_ : 0, [this](const Snapshot& snapshot) {
          report_possible("has only polled in vain, or been blocked,", snapshot);
      }) {}

void DeadlockWatch::hear(Quiescence quiescence) {
    polling_watch_.hear(quiescence);
    if (quiescence.quiescent == quiescent_since_.has_value()) return;
    quiescent_since_.reset();
    if (!quiescence.quiescent) return;
    quiescent_since_ = now();
    try_after(before_first_try);
}

void DeadlockWatch::try_after(Nanoseconds pause) {
    loop_.set(next_try_, now() + pause, [this] {
        if (!looking_ || !quiescent_since_ || asking_ || verdict_.must_end()) return;
        asking_ = true;
        inquiry_.ask([this](const Snapshot& earlier) { take_first_round(earlier); });
    });
}

void DeadlockWatch::take_first_round(const Snapshot& earlier) {
    if (!looks_deadlocked(earlier)) return leave_open(earlier);
    inquiry_.ask([this, earlier](const Snapshot& later) {
        if (proves_deadlock(earlier, later)) {
            declare(later);
        } else {
            leave_open(later);
        }
    });
}

void DeadlockWatch::declare(const Snapshot& snapshot) {
    stop();
    if (verdict_.must_end()) return;
    const std::string report =
        "deadlock: every rank is blocked in MPI, and no message is on its way" + picture_of(snapshot);
    if (ends_job_) {
        verdict_.end_job(status_deadlocked, report);
    } else {
        console_.say(report);
    }
    after_report(true);
}

void DeadlockWatch::leave_open(const Snapshot& snapshot) {
    asking_ = false;
    if (!quiescent_since_ || verdict_.must_end()) return;
    const Nanoseconds stood = now() - *quiescent_since_;
    if (possible_after_ > 0 && stood >= possible_after_ && all_blocked(snapshot))
        report_possible("has been blocked in MPI", snapshot);
    // A doubt can lapse unseen, as when a thread ends. Ever rarer questions keep an idle job idle.
    Nanoseconds pause = std::max(second, stood / 4);
    if (possible_after_ > stood) pause = std::min(pause, possible_after_ - stood);
    try_after(pause);
}

void DeadlockWatch::report_possible(std::string_view doing, const Snapshot& snapshot) {
    if (verdict_.must_end()) return;
    polling_watch_.stop();
    console_.say(text("possible deadlock: every rank {} for {:g} s, but the job runs on{}{}", doing,
                      static_cast<double>(std::exchange(possible_after_, 0)) / second, picture_of(snapshot),
                      doubts_in(snapshot)));
    after_report(false);
}

}  // namespace chorus::launcher
