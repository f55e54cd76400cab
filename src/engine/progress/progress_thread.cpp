#include "engine/progress/progress_thread.hpp"

#include <algorithm>

#include "engine/progress/wait.hpp"
#include "process/parameters.hpp"

namespace chorus {

namespace {

constexpr Nanoseconds shortest_nap = 50 * microsecond;
constexpr int needless_naps_before_sleep = 100;

/// The end of a nap takes about 10 µs from whichever rank is running. So ranks that share a CPU share its wake-ups too.
Nanoseconds longest_nap(const Job& job) {
    return std::clamp(job.memory.page->ranks_per_cpu.load(), 1, 8) * millisecond;
}

}  // namespace

ProgressThread::ProgressThread(Worker& worker)
    : worker_(worker), asked_for_(parameter("progress_thread").number != 0) {}

void ProgressThread::allow() {
    allowed_ = true;
    if (asked_for_) call_up();
}

/// This costs a system call only if the thread has not been needed for a long time.
void ProgressThread::call_up() {
    if (!exists()) {
        ending_ = false;
        nap_ = shortest_nap;
        thread_ = worker_.platform.start_thread("chorus progress", [this] { run(); });
    }
    call_bell_.ring(worker_.platform);
}

void ProgressThread::end() {
    allowed_ = false;
    if (!thread_ || ending_.exchange(true)) return;
    nap_bell_.ring(worker_.platform);
    call_bell_.ring(worker_.platform);
    std::unique_ptr<Thread> ending = std::move(thread_);
    {
        joining_ = true;
        const Call::Unlocked unlocked;  // This wakes it if it is asleep on the doorbell.
        ending.reset();
    }
    joining_ = false;
    // Another thread may have opened a session meanwhile.
    if (allowed_ && (asked_for_ || claims_ > 0 || frames_wait_)) call_up();
}

bool ProgressThread::send_waiting_frames() noexcept {
    const bool waiting = allowed_ && any_frame_waits();
    if (waiting == frames_wait_) return waiting;
    frames_wait_ = waiting;
    try {
        if (waiting) call_up();
    } catch (const std::exception&) {
        return waiting;  // There is no thread to be had, so the frames leave in a later call.
    }
    return waiting;
}

bool ProgressThread::any_frame_waits() const {
    const Network* network = worker_.network_if_made();
    return worker_.any_with_sides([](const Worker& each) { return each.endpoints.frames_wait(); }) ||
           (network != nullptr && network->holds_frames());
}

bool ProgressThread::on_duty() const { return needed() && worker_.polls() == polls_seen_; }

/// The same, for when it holds the lock and may have sent the last of the frames.
bool ProgressThread::still_on_duty() {
    if (frames_wait_ && !any_frame_waits()) frames_wait_ = false;
    return on_duty();
}

void ProgressThread::run() {
    const Call call("the progress thread");
    while (!ending_) {
        stand_by();
        serve();
    }
}

/// Until it is needed, and the program has left the worker alone for a nap. It takes no lock before then.
void ProgressThread::stand_by() {
    const Call::Unlocked unlocked;
    int needless_naps = 0;
    do {
        needless_naps = needed() ? 0 : needless_naps + 1;
        if (needless_naps > needless_naps_before_sleep) {
            const Doorbell::Armed armed = call_bell_.arm();
            if (!needed() && !ending_) worker_.platform.sleep(call_bell_, armed, 0);
            needless_naps = 0;
        }
        polls_seen_ = worker_.polls();
        const Doorbell::Armed armed = nap_bell_.arm();
        // The naps of all a machine's ranks end together, so that a collective is held up once rather than by each.
        const Nanoseconds time = worker_.platform.now();
        if (!ending_) worker_.platform.sleep(nap_bell_, armed, round_up(time + nap_ / 2, nap_) - time);
        nap_ = std::min(2 * nap_, asked_for_ ? 2 * shortest_nap : longest_nap(worker_.job));
    } while (!ending_ && !on_duty());
}

/// Until the program is back, or the thread is woken for nothing, which is a sign of that.
void ProgressThread::serve() {
    const auto told_to_end = [this] { return ending_.load(); };
    for (bool rested = false; still_on_duty();) {
        if (worker_.progress_in_background(asked_for_)) {
            keep_polling();
            nap_ = shortest_nap;
            rested = false;
        } else if (rested) {
            return;
        } else {
            rested = Waiter(worker_).rest(asked_for_, Predicate(&told_to_end));
        }
    }
}

/// One request is often followed by another. It never yields: the program would keep the CPU for a time slice.
void ProgressThread::keep_polling() {
    for (Nanoseconds last_work = worker_.platform.now(); still_on_duty();) {
        if (worker_.progress_in_background(asked_for_)) {
            last_work = worker_.platform.now();
        } else if (worker_.platform.now() - last_work >= worker_.tuning.spin_time) {
            return;
        }
        const Call::Unlocked let_the_program_in;
    }
}

BackgroundProgress::BackgroundProgress(Worker& worker) : thread_(worker.progress_thread) {
    thread_.call_up();  // This may fail, so it comes before the claim; the second call wakes the thread for that.
    ++thread_.claims_;
    thread_.call_up();
}

}  // namespace chorus
