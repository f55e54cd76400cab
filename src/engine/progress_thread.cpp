#include "engine/progress_thread.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "base/background_thread.hpp"
#include "base/call.hpp"
#include "base/parameters.hpp"
#include "engine/wait.hpp"
#include "transport/poller.hpp"

namespace chorus {
namespace {

bool any_frame_waits() {
    const Device* device = Poller::running != nullptr ? Poller::running->device : nullptr;
    return Peer::frames_wait() || (device != nullptr && device->holds_frames());
}

class ProgressThread : Pinned {
public:
    ProgressThread()
        : asked_for_(parameter("progress_thread").number != 0),
          longest_nap_(asked_for_ ? 2 * shortest_nap : millisecond),
          spin_time_(job().crowded ? 0 : parameter("spin_time").number),
          thread_(background_thread([this] { run(); })) {
        pthread_setname_np(thread_.native_handle(), "chorus progress");
    }

    ~ProgressThread() {
        ending_ = true;
        nap_bell_.ring();
        call_up();
        Operation::news = true;  // It may be asleep on the doorbell.
        const Call::Unlocked unlocked;
        thread_.join();
    }

    /// For when it has become needed. This costs a system call only if it has not been for a long time.
    void call_up() { call_bell_.ring(); }

    static inline std::atomic<int> claims = 0;
    static inline std::atomic<bool> frames_wait = false;

private:
    static constexpr Nanoseconds shortest_nap = 50 * microsecond;
    static constexpr int needless_naps_before_sleep = 100;

    [[nodiscard]] bool needed() const { return !ending_ && (asked_for_ || claims > 0 || frames_wait); }
    [[nodiscard]] bool on_duty() const { return needed() && engine_turns() == turns_seen_; }

    /// The same, for when it holds the lock and may have sent the last of the frames.
    [[nodiscard]] bool still_on_duty() const {
        if (frames_wait && !any_frame_waits()) frames_wait = false;
        return on_duty();
    }

    void run() {
        const Call call("the progress thread");
        while (!ending_) {
            stand_by();
            attend();
        }
    }

    /// Until it is needed, and the program has left the engine alone for a nap. It takes no lock before then.
    void stand_by() {
        const Call::Unlocked unlocked;
        int needless_naps = 0;
        do {
            needless_naps = needed() ? 0 : needless_naps + 1;
            if (needless_naps > needless_naps_before_sleep) {
                const Doorbell::Armed armed = call_bell_.arm();
                if (!needed() && !ending_) call_bell_.sleep(armed, 0);
                needless_naps = 0;
            }
            turns_seen_ = engine_turns();
            const Doorbell::Armed armed = nap_bell_.arm();
            if (!ending_) nap_bell_.sleep(armed, nap_);
            nap_ = std::min(2 * nap_, longest_nap_);
        } while (!ending_ && !on_duty());
    }

    /// Until the program is back, or the thread is woken for nothing, which is a sign of that.
    void attend() {
        const auto work = asked_for_ ? move_frames_and_tasks : move_frames;
        for (bool rested = false; still_on_duty();) {
            if (work()) {
                keep_at(work);
                nap_ = shortest_nap;
                rested = false;
            } else if (std::exchange(rested, true)) {
                return;
            } else {
                rested = Waiter().rest(work);
            }
        }
    }

    /// One request is often followed by another. It never yields: the program would keep the CPU for a time slice.
    void keep_at(bool (*work)() noexcept) {
        for (Nanoseconds last_work = now(); still_on_duty();) {
            if (work()) {
                last_work = now();
            } else if (now() - last_work >= spin_time_) {
                return;
            }
            const Call::Unlocked let_the_program_in;
        }
    }

    const bool asked_for_;
    const Nanoseconds longest_nap_;
    const Nanoseconds spin_time_;
    std::atomic<bool> ending_ = false;
    Doorbell nap_bell_;
    Doorbell call_bell_;
    Nanoseconds nap_ = shortest_nap;
    std::uint64_t turns_seen_ = 0;
    std::thread thread_;
};

ProgressThread* running = nullptr;
bool mpi_in_use = false;

ProgressThread& start() {
    if (running == nullptr) running = new ProgressThread;
    return *running;
}

}  // namespace

BackgroundProgress::BackgroundProgress() {
    ProgressThread& thread = start();
    ++ProgressThread::claims;
    thread.call_up();
}

BackgroundProgress::~BackgroundProgress() { --ProgressThread::claims; }

bool send_waiting_frames_in_background() noexcept {
    const bool waiting = mpi_in_use && any_frame_waits();
    if (waiting == ProgressThread::frames_wait) return waiting;
    ProgressThread::frames_wait = waiting;
    try {
        if (waiting) start().call_up();
    } catch (const std::exception&) {
        return waiting;  // There is no thread to be had, so the frames leave in a later call.
    }
    return waiting;
}

void set_up_progress_thread() {
    mpi_in_use = true;
    if (parameter("progress_thread").number != 0) start();
}

void end_progress_thread() {
    mpi_in_use = false;
    delete std::exchange(running, nullptr);
}

void forget_progress_thread() { running = nullptr; }

bool has_progress_thread() { return running != nullptr; }

}  // namespace chorus
