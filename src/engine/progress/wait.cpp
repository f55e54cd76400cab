#include "engine/progress/wait.hpp"

#include <algorithm>

#include "os/processes.hpp"

namespace chorus {

namespace {

/// Lets go of the lock for a moment between two polls, during which no sleeping thread has to take over the polling.
void between_polls(Worker& worker, auto pass_time) {
    ++worker.sleepers.pollers;
    {
        const Call::Unlocked unlocked;
        pass_time();
    }
    --worker.sleepers.pollers;
}

void yield(Worker& worker) {
    ++worker.yields.count;
    between_polls(worker, [&] { worker.platform.yield(); });
}

void yield_and_record(Worker& worker, Nanoseconds time) {
    yield(worker);
    worker.yields.note(time, worker.platform.now(), worker.job.memory.page->ranks_per_cpu);
}

/// What the calling thread has to do about mpiexec's latest question. Only one thread hears its ring.
StallObserver::Duty duty_to_answer(Worker& worker, bool stalled) {
    StallObserver* stalls = worker.observers.stalls;
    if (stalls == nullptr || worker.job.state->question.load() == stalls->answered) [[likely]] {
        return StallObserver::Duty::none;
    }
    const StallObserver::Duty duty = stalls->duty(stalled);
    if (duty != StallObserver::Duty::none) worker.sleepers.wake_all();
    return duty;
}

/// An empty test polls exactly once, so the polls that are left over belong to waits, or have found work.
void count_empty_test(Worker& worker, const StallObserver& stalls) {
    RankState& state = *worker.job.state;
    std::uint32_t tests = state.empty_tests.load(std::memory_order_relaxed) + 1;
    std::uint64_t polls = worker.polls();
    for (Worker* side : worker.with_sides().subspan(1)) {
        tests += std::exchange(side->uncounted_empty_tests, 0);
        polls += side->waits;  // There, each test counts as one too.
    }
    state.empty_tests.store(tests, std::memory_order_relaxed);
    state.work_done.store(polls - tests + worker.needless_waits + stalls.activity, std::memory_order_relaxed);
}

}  // namespace

bool Waiter::give_way(Worker& worker) {
    if (worker.tuning.yield_time == 0 || !process.lock.biased() || worker.observers.idling != nullptr) return false;
    ++worker.waits;
    ++worker.yields.turns;
    if (worker.yields.trusted()) {
        yield(worker);
        return true;
    }
    const Nanoseconds time = worker.platform.now();
    if (!worker.yields.advisable(time)) return false;
    worker.platform.review_placement(time, worker.waits, worker.yields.count);
    yield_and_record(worker, time);
    return true;
}

void Waiter::let_others_in() {
    if (process.lock.wanted()) return between_polls(worker_, relax);
    if (!worker_.stirred()) return;
    ++worker_.sleepers.pollers;
    worker_.before_unlock();
    --worker_.sleepers.pollers;
}

void Waiter::pause() {
    if (Network* network = worker_.network_if_made()) network->hurry();
    if (!process.lock.biased()) let_others_in();
    if (empty_polls_ % Tuning::polls_per_relax == 0) relax();
}

[[gnu::flatten]] bool Waiter::idle(Predicate done) {
    if (stalled_ && worker_.tasks.check_all_conditions()) return false;
    if (const auto duty = duty_to_answer(worker_, stalled_); duty != StallObserver::Duty::none)
        return duty == StallObserver::Duty::answer;
    StallObserver* stalls = worker_.observers.stalls;
    const Nanoseconds time_to_report = stalled_ && stalls != nullptr ? stalls->time_to_report() : 0;
    if (time_to_report < 0) return true;
    IdleObserver* idling = worker_.observers.idling;
    const bool continues = empty_polls_ > 0;
    const Nanoseconds began = idling != nullptr ? worker_.platform.now() : 0;
    if (armed_) {
        sleep(done, true, true, time_to_report);
    } else {
        spin_or_arm();
        if (Network* network = worker_.network_if_made(); network != nullptr && !spinning_ && !armed_ && !done())
            network->skim();
    }
    if (idling != nullptr) idling->idled(began, worker_.platform.now(), continues);
    return false;
}

void Waiter::spin_or_arm() {
    const Tuning& tuning = worker_.tuning;
    if (empty_polls_++ == 0) {
        spinning_ = tuning.spin_time > 0;
        idle_since_ = 0;
        ++worker_.waits;
        if (!std::exchange(has_idled_, true)) ++worker_.yields.turns;
        if (spinning_ && worker_.serves_windows) show_idle(true);
        if (!spinning_ && tuning.yield_time > 0 && worker_.yields.trusted()) return yield(worker_);
    }
    if (spinning_ && empty_polls_ % Tuning::polls_per_clock_read != 0) return pause();
    const Nanoseconds time = worker_.platform.now();
    if (idle_since_ == 0) idle_since_ = time;
    const Nanoseconds waited = time - idle_since_;
    worker_.platform.review_placement(time, worker_.waits, worker_.yields.count);
    if (waited > tuning.longest_before_stall) begin_stall();
    spinning_ = waited < tuning.spin_time;
    if (spinning_) return;
    if (shown_idle_) show_idle(false);
    if (Receive::do_without_senders(worker_)) {
        if (stalled_) end_stall();
        empty_polls_ = 0;
        return;
    }
    const Nanoseconds yield_time = empty_polls_ > Tuning::few_yields ? tuning.turns_time : tuning.yield_time;
    if (waited < tuning.spin_time + yield_time && worker_.yields.advisable(time))
        return yield_and_record(worker_, time);
    // The caller now looks at its condition and polls once more, holding the lock, before the next step sleeps.
    begin_stall();
    arm();
}

void Waiter::show_idle(bool idle) {
    shown_idle_ = idle;
    worker_.shm.cma_notice().idle.store(idle, std::memory_order_relaxed);
}

void Waiter::arm() {
    // What has been done so far is news to others, but should not wake this thread as soon as it sleeps.
    ++worker_.sleepers.pollers;
    worker_.before_unlock();
    --worker_.sleepers.pollers;
    armed_ = worker_.doorbell().arm();
}

bool Waiter::rest(bool with_tasks, Predicate done) {
    arm();
    idle_since_ = worker_.platform.now();
    if (worker_.progress_in_background(with_tasks)) {
        stand_down();
        return false;
    }
    sleep(done, false, with_tasks, 0);
    return true;
}

void Waiter::sleep(Predicate done, bool of_program, bool runs_tasks, Nanoseconds limit) {
    const Sleeper sleeper{{},         done,       &worker_.doorbell(),
                          of_program, runs_tasks, of_program && !worker_.callbacks.held_back()};
    const Nanoseconds waited = worker_.platform.now() - idle_since_;
    // A sender that leaves MPI with chunks unsent does not ring.
    if (of_program && worker_.awaits_readable_chunks()) {
        const Nanoseconds soon = std::clamp(waited / 8, worker_.tuning.chunk_patience, 100 * millisecond);
        limit = limit > 0 ? std::min(limit, soon) : soon;
    }
    worker_.sleepers.sleep(sleeper, armed_.value_or(0), limit, waited);
    stand_down();
}

void Waiter::stand_down() {
    armed_.reset();
    if (!worker_.sleepers.any_on_doorbell() && !worker_.event_descriptor_armed()) worker_.doorbell().disarm();
}

void Waiter::begin_stall() {
    if (std::exchange(stalled_, true)) return;
    if (worker_.job.forked && own_thread_count() == 1 && !worker_.has_alarms())
        worker_.platform.end_job(text("{} would wait for ever: {}", Call::current()->name(), child_has_no_peers),
                                 false);
    if (worker_.observers.stalls != nullptr) worker_.observers.stalls->begin_stall();
}

void Waiter::end_stall() {
    if (armed_) stand_down();
    stalled_ = false;
    if (worker_.observers.stalls != nullptr) worker_.observers.stalls->end_stall();
}

bool note_empty_test(Worker& worker) {
    if (worker.observers.idling != nullptr) worker.observers.idling->tested_in_vain();
    if (worker.observers.stalls != nullptr) count_empty_test(worker, *worker.observers.stalls);
    Receive::do_without_senders(worker);  // The next test will find it.
    if (--worker.tests_until_yield <= 0) {
        worker.tests_until_yield = worker.tuning.tests_per_yield;
        ++worker.yields.turns;
        // A test cannot sleep instead, so where ranks share a CPU it yields whatever that costs.
        const Nanoseconds time = worker.platform.now();
        if (worker.tuning.spin_time == 0 || worker.yields.advisable(time)) yield_and_record(worker, time);
    }
    return duty_to_answer(worker, false) == StallObserver::Duty::answer;
}

}  // namespace chorus
