#include "engine/progress/side_wait.hpp"

#include "engine/progress/call.hpp"
#include "engine/protocol/send.hpp"

namespace chorus {
namespace {

/// Whether the other workers have waited long enough for a poll. If so, it takes the library lock for that.
bool begin_survey(Worker& main, Nanoseconds time, Nanoseconds interval) {
    if (time - main.last_survey < interval && !main.shm.has_frame()) return false;
    Call::current()->take_library_lock();
    main.last_survey = time;
    return true;
}

/// It takes few frames, because another thread may be waiting to take its own.
void survey_if_due(Worker& main, Nanoseconds time) {
    if (!begin_survey(main, time, main.tuning.survey_interval)) return;
    for (int polls = 0; polls < main.tuning.polls_per_survey && main.progress();) ++polls;
}

}  // namespace

bool wait_on_side(Predicate done, Count more_frames) {
    Worker& worker = Side::held->worker;
    const InProgress in_progress(worker);
    ++worker.waits;
    survey_if_due(worker.main, worker.platform.now());
    const Nanoseconds patience = std::min(worker.tuning.side_patience, worker.tuning.spin_time);
    Nanoseconds idle_since = 0;
    for (int polls = 1; Side::held != nullptr && !done(); ++polls) {
        if (worker.progress_on_side()) {
            if (more_frames > 0) worker.deliver_awaited(more_frames);
            idle_since = 0;
        } else if (polls % Tuning::polls_per_relax == 0) {
            relax();
        }
        if (polls % Tuning::polls_per_clock_read == 0) {
            const Nanoseconds time = worker.platform.now();
            if (idle_since == 0) idle_since = time;
            survey_if_due(worker.main, time);
            if (time - idle_since >= patience) Call::current()->take_library_lock();
        }
        if (Side::held != nullptr && !process.lock.sides_open()) {
            const Call::Unlocked let_the_other_in;
        }
    }
    return done();
}

void poll_for_sender(Worker& worker) {
    if (worker.side != 0) worker.poll_frames();
    if (Side::held == nullptr || begin_survey(worker.main, worker.platform.now(), worker.tuning.survey_interval))
        worker.main.poll_frames();
}

void test_on_side() {
    Worker& worker = Side::held->worker;
    if (begin_survey(worker.main, worker.platform.now(), worker.tuning.survey_interval_in_tests)) return;
    int steps = 0;
    while (steps < worker.tuning.frames_per_catch_up && worker.progress_on_side()) ++steps;
    ++worker.waits;
    if (steps > 0) return;
    ++worker.uncounted_empty_tests;
    if (--worker.tests_until_yield <= 0) {
        worker.tests_until_yield = worker.tuning.tests_per_yield;
        const Call::Unlocked unlocked;
        worker.platform.yield();
    }
}

}  // namespace chorus
