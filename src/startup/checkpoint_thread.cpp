#include "startup/checkpoint_thread.hpp"

#include <unistd.h>

#include <system_error>

#include "dynamic/state.hpp"
#include "engine/progress/call.hpp"
#include "os/background_thread.hpp"
#include "process/log.hpp"
#include "process/short_lock.hpp"

namespace chorus {
namespace {

constexpr Nanoseconds time_to_drain = 5 * millisecond;

CheckpointObstacle obstacle_in(Worker& worker) {
    if (const DynamicState* dynamic = process.dynamic.if_made()) {
        const ShortLock lock;
        if (!dynamic->own_sockets.empty()) return CheckpointObstacle::open_port;
    }
    return worker.network().obstacle_to_checkpoint();
}

/// No task runs and no waiting frame is sent. What a delivery sends in answer is finite, so the network comes to rest.
void drain_network(Worker& worker) {
    for (const Nanoseconds end = now() + time_to_drain; now() < end;) {
        if (!worker.network().poll(false)) usleep(100);
    }
}

/// Takes steps, with the library lock, until one lets the program go on. Returns the number of that one.
int take_steps(Worker& worker) {
    RankCheckpoint& shared = worker.job.state->checkpoint;
    // A step that follows closely on another may be seen twice, or hide the earlier one if that was given up.
    for (bool has_let_go = false;;) {
        const int asked = shared.asked.value;
        const CheckpointStep step = shared.step;
        if (step == CheckpointStep::hold) shared.obstacle = obstacle_in(worker);
        if (step == CheckpointStep::drain) drain_network(worker);
        if (step == CheckpointStep::checkpoint && !std::exchange(has_let_go, true))
            worker.tell_layers(CheckpointEvent::checkpoint);
        const bool goes_on = step == CheckpointStep::resume || step == CheckpointStep::restart;
        if (goes_on && has_let_go)
            worker.tell_layers(step == CheckpointStep::resume ? CheckpointEvent::resume : CheckpointEvent::restart);
        shared.answered = asked;
        if (goes_on) return asked;
        shared.asked.await(asked + 1);
    }
}

/// Operations may have completed, and frames may wait, while the program's threads are asleep or outside MPI.
void rouse(Worker& worker) {
    worker.stir();
    worker.sleepers.ask_for_poll();
    worker.progress_thread.send_waiting_frames();
    Worker::ask_for_chores();
    if (worker.observers.stalls != nullptr) worker.observers.stalls->note_activity();
}

}  // namespace

void CheckpointThread::start(Worker& worker) try {
    const Job& job = worker.job;
    if (thread_.joinable() || joining_ || job.forked || !worker.peers.on_network() ||
        !job.launcher->takes_checkpoints())
        return;
    ending_ = false;
    RankCheckpoint& shared = job.state->checkpoint;
    thread_ = background_thread([this, &worker, asked = shared.asked.value.load()] { run(worker, asked); });
    pthread_setname_np(thread_.native_handle(), "chorus checkpt");
    shared.listens = true;
} catch (const std::system_error&) {
    return;  // There is no thread to be had. The job runs just as well, and a checkpoint is refused.
}

void CheckpointThread::end() {
    if (!thread_.joinable()) return;
    RankCheckpoint& shared = process.job->state->checkpoint;
    ending_ = joining_ = true;
    shared.asked.add(1);
    std::thread ending = std::move(thread_);
    {
        const Call::Unlocked unlocked;
        ending.join();
    }
    joining_ = false;
    shared.listens = false;
}

void CheckpointThread::run(Worker& worker, int answered) {
    const SharedCounter& asked = worker.job.state->checkpoint.asked;
    asked.await(answered + 1);
    if (ending_) return;  // Without ever having taken the lock from the thread that it favours.
    const Call call("a checkpoint");
    try {
        while (!ending_) {
            answered = take_steps(worker);
            rouse(worker);
            const Call::Unlocked unlocked;
            asked.await(answered + 1);
        }
    } catch (const std::exception& error) {
        abort_job(1, text("{}cannot go on from a checkpoint: {}", speaker(), error.what()));
    }
}

}  // namespace chorus
