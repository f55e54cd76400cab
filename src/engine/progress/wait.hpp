// Waiting: spin while an answer may be a moment away, then yield, then sleep until the doorbell rings.
#pragma once

#include <optional>

#include "engine/progress/side_wait.hpp"
#include "engine/task/schedule.hpp"

namespace chorus {

/// The state of one thread's wait. Other threads may poll the worker during any step.
class Waiter : Pinned {
public:
    explicit Waiter(Worker& worker) : worker_(worker.main), awaited_(worker) {}
    ~Waiter() {
        if (stalled_) end_stall();
        if (shown_idle_) show_idle(false);
    }

    /// Works if there is work, else passes some time. The caller checks `done` between steps.
    template <class Condition, class What>
    void step(const Condition& done, const What& subject, Count more_frames) {
        if (worker_.progress()) {
            if (more_frames > 0) awaited_.deliver_awaited(more_frames);
            if (stalled_) end_stall();
            empty_polls_ = 0;
            if (!process.lock.biased()) let_others_in();  // Under a flood of frames there would be no other chance.
        } else if (idle(Predicate(&done))) [[unlikely]] {
            worker_.observers.stalls->report(Subject(subject));
        }
    }

    /// For the progress thread: sleeps straight away, unless a last poll finds work. Says whether it slept.
    bool rest(bool with_tasks, Predicate done);

    /// Says whether `holds` comes true without the detour through the engine: within about a microsecond or, where
    /// ranks share a CPU, while each of the others runs once.
    static bool holds_soon(Worker& worker, auto holds) {
        for (int polls = worker.tuning.brief_polls; !holds(); --polls) {
            if (polls == 0) return worker.tuning.brief_polls == 0 && give_way(worker) && holds();
            if (worker.serves_windows && worker.shm.has_frame()) return false;
            relax();
        }
        return true;
    }

private:
    /// Says whether it is time to report the wait.
    bool idle(Predicate done);
    static bool give_way(Worker& worker);
    void let_others_in();
    void pause();
    void spin_or_arm();
    void show_idle(bool idle);
    void arm();
    void sleep(Predicate done, bool of_program, bool runs_tasks, Nanoseconds limit);
    void stand_down();
    void begin_stall();
    void end_stall();

    Worker& worker_;
    Worker& awaited_;  ///< Where the frames are expected: that one, or one of its side workers.
    int empty_polls_ = 0;
    bool has_idled_ = false;
    bool spinning_ = false;
    bool shown_idle_ = false;  ///< See DirectAccess::claim_idle_peer.
    bool stalled_ = false;     ///< Always so while it is armed.
    Nanoseconds idle_since_ = 0;
    std::optional<Doorbell::Armed> armed_;
};

/// Other threads call `done` while this one sleeps, so it must be quick, and neither fail nor change anything that
/// matters. It may depend only on what the worker does, or on what is followed by a ring of its doorbell. Anything
/// else that can end the wait needs an ExternalWait. `subject` is what reports say of it: see Subject. A wait for
/// several messages may take `more_frames` at each step; see Worker::deliver_awaited.
template <class Condition, class What = Unspecified>
void wait_until(Worker& worker, Condition done, const What& subject = {}, Count more_frames = 0) {
    if (done()) return;
    if (Side::held != nullptr && wait_on_side(Predicate(&done), more_frames)) [[unlikely]]
        return;
    const InProgress in_progress(worker);
    Waiter waiter(worker);
    do {
        waiter.step(done, subject, more_frames);
    } while (!done());
}

/// The same, but gives up at `deadline`, a time of the platform's clock. Says whether `done` holds.
template <class Condition, class What = Unspecified>
bool wait_until_deadline(Worker& worker, Nanoseconds deadline, Condition done, const What& subject = {}) {
    if (done()) return true;
    const ExternalWait on_the_clock("waits with a time limit");
    Alarm alarm;
    worker.set_alarm(alarm, deadline, [] {});
    wait_until(worker, [&] { return done() || !alarm.is_set(); }, subject);
    return done();
}

inline void wait_for(Worker& worker, const Operation& operation) {
    wait_until(worker, [&] { return operation.done(); }, operation);
}

/// For a call that might have waited, and did not have to. A program that loops over those still expects progress.
inline void note_needless_wait(Worker& worker) {
    if (++worker.needless_waits % 8 == 0) worker.catch_up();
}

/// Runs the task that `make_task(schedule)` returns to its end, on this thread.
template <class MakeTask, class What>
Status run_task(Worker& worker, MakeTask make_task, const What& subject) {
    const InProgress in_progress(worker);
    Schedule schedule(worker);
    schedule.caller = Call::current();
    schedule.start([&] { return make_task(schedule); });
    if (schedule.done()) note_needless_wait(worker);
    while (!schedule.done()) {
        const auto stirs = [&] { return schedule.done() || schedule.left_for_caller; };
        if constexpr (std::is_same_v<What, Unspecified>) {
            wait_until(worker, stirs, schedule);
        } else {
            wait_until(worker, stirs, subject);
        }
        schedule.resume_for_caller();
    }
    return schedule.status;
}

/// The same, and throws the task's error.
template <class MakeTask, class What = Unspecified>
void run_to_end(Worker& worker, MakeTask make_task, const What& subject = {}) {
    if (const ErrorCode error = run_task(worker, make_task, subject).error; error != 0) throw error_with(error);
}

/// Counts a test that found nothing. A program that keeps testing is waiting, and should let others run.
/// Says whether it is time to report the test.
bool note_empty_test(Worker& worker);

/// For the calls that do not block: makes progress if `done` does not hold yet, and says whether it does then.
/// `worker` is a main one.
template <class Condition, class What = Unspecified>
bool test(Worker& worker, Condition done, const What& subject = {}) {
    if (done()) return true;
    if (Side::held != nullptr) [[unlikely]] {
        test_on_side();
        if (Side::held != nullptr) return done();
    }
    const bool worked = worker.catch_up();
    if (done()) return true;
    if (!worked && note_empty_test(worker)) [[unlikely]] {
        worker.observers.stalls->report(Subject(subject));
    }
    return false;
}

}  // namespace chorus
