// Waiting: spin while an answer may be a moment away, then yield, then sleep until the doorbell rings.
#pragma once

#include <poll.h>

#include <optional>
#include <span>

#include "base/call.hpp"
#include "engine/operation.hpp"
#include "engine/progress.hpp"
#include "engine/schedule.hpp"
#include "engine/stall.hpp"

namespace chorus {

/// The state of one thread's wait. Other threads may run the engine during any step.
class Waiter : Pinned {
public:
    ~Waiter() {
        if (stalled_) end_stall();
    }

    /// Works if there is work, else passes some time. The caller checks its condition between steps.
    template <class What = Unspecified>
    void step(const What& subject = {}) {
        if (progress()) {
            if (stalled_) end_stall();
            empty_polls_ = 0;
            if (!LibraryLock::biased()) let_others_in();  // Under a flood of frames there would be no other chance.
        } else if (idle()) [[unlikely]] {
            Stall::speak(Subject(subject));
        }
    }

    /// For the progress thread: sleeps straight away, unless a last look with `work` finds some. Says whether it slept.
    bool rest(bool (*work)() noexcept);

    /// Says whether `holds` comes true without the detour through the engine: within about a microsecond or, where
    /// ranks share a CPU, one turn of the others.
    static bool holds_soon(auto holds) {
        for (int polls = brief_polls; !holds(); --polls) {
            if (polls == 0) return brief_polls == 0 && give_way() && holds();
            relax();
        }
        return true;
    }

    /// Reads the parameters.
    static void set_up();

    /// For the child of a fork.
    static void forget_other_threads();

private:
    /// Says whether it is time to speak of the wait.
    bool idle();
    static bool give_way();
    static void let_others_in();
    static void pause();
    void spin_or_arm();
    void sleep(Nanoseconds limit);
    void stand_down();
    void begin_stall();
    void end_stall();

    static inline int brief_polls = 0;

    int empty_polls_ = 0;
    bool spinning_ = false;
    bool stalled_ = false;  ///< Always so while it is armed.
    Nanoseconds idle_since_ = 0;
    std::optional<Doorbell::Armed> armed_;
};

/// `done` may depend only on what the engine does, or on what is followed by a ring of this process's doorbell.
/// Anything else that can end the wait needs a NoVerdict. `subject` is what reports say of it: see Subject.
template <class Condition, class What = Unspecified>
void wait_until(Condition done, const What& subject = {}) {
    if (done()) return;
    const Send::Attendance attendance;
    Waiter waiter;
    do {
        waiter.step(subject);
    } while (!done());
}

inline void wait_for(const Operation& operation) {
    wait_until([&] { return operation.done(); }, operation);
}

/// For a call that might have waited, and did not have to. A program that loops over those still expects progress.
inline void note_needless_wait() {
    static unsigned calls = 0;
    if (++calls % 8 == 0) catch_up();
}

/// Runs the task that `make_task(schedule)` returns to its end, on this thread.
template <class MakeTask, class What>
Status run_task(MakeTask make_task, const What& subject) {
    const Send::Attendance attendance;
    Schedule schedule;
    schedule.caller = Call::current();
    schedule.start([&] { return make_task(schedule); });
    if (schedule.done()) note_needless_wait();
    while (!schedule.done()) {
        const auto stirs = [&] { return schedule.done() || schedule.left_for_caller; };
        if constexpr (std::is_same_v<What, Unspecified>) {
            wait_until(stirs, schedule);
        } else {
            wait_until(stirs, subject);
        }
        schedule.resume_for_caller();
    }
    return schedule.status;
}

/// The same, and throws the task's error.
template <class MakeTask, class What = Unspecified>
void run_to_end(MakeTask make_task, const What& subject = {}) {
    if (const ErrorCode error = run_task(make_task, subject).error; error != 0) throw Error(error);
}

/// poll(2), with the engine running meanwhile. False if none was ready by `deadline`: a time of now(), or 0 for never.
bool wait_for_descriptors(std::span<pollfd> descriptors, Nanoseconds deadline = 0);

/// Counts a test that found nothing. A program that keeps testing is waiting, and should let others run.
/// Says whether it is time to speak of the test.
bool note_empty_test();

/// For the calls that do not block: makes progress if `done` does not hold yet, and says whether it does then.
template <class Condition, class What = Unspecified>
bool test(Condition done, const What& subject = {}) {
    if (done()) return true;
    const bool worked = catch_up();
    if (done()) return true;
    if (!worked && note_empty_test()) [[unlikely]] {
        Stall::speak(Subject(subject));
    }
    return false;
}

}  // namespace chorus
