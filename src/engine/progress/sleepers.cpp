#include "engine/progress/sleepers.hpp"

#include <algorithm>

#include "engine/progress/call.hpp"
#include "engine/worker.hpp"

namespace chorus {

bool Sleepers::doorbell_watched() const {
    for (const Sleeper& sleeper : list_) {
        if (sleeper.of_program && sleeper.bell == &worker_.doorbell() && !sleeper.woken) return true;
    }
    return false;
}

/// Programs finalize, or meet at a barrier, in signal handlers. A sleep that the handler has interrupted watches
/// nothing.
void Sleepers::relieve_interrupted() {
    for (Sleeper& sleeper : list_) {
        if (!sleeper.of_program || sleeper.thread != pthread_self()) continue;
        wake(sleeper);
        sleeper.of_program = sleeper.runs_tasks = sleeper.runs_completions = false;
        if (network_watcher_ == &sleeper) network_watcher_ = nullptr;
    }
}

void Sleepers::sleep(Sleeper sleeper, Doorbell::Armed armed, Nanoseconds limit, Nanoseconds waited) {
    if (sleeper.of_program) relieve_interrupted();
    if (!sleeper.of_program || !doorbell_watched()) {
        list_.push(sleeper);
        ++on_doorbell_;
        sleep_on_doorbell(sleeper, armed, worker_.limit_sleep(limit, waited));
        --on_doorbell_;
        list_.remove(sleeper);
        return;
    }
    Doorbell own{};
    sleeper.bell = &own;
    list_.push(sleeper);
    {
        armed = own.arm();
        const Call::Unlocked unlocked;
        worker_.platform.sleep(own, armed, limit);
    }
    list_.remove(sleeper);
}

void Sleepers::sleep_on_doorbell(const Sleeper& sleeper, Doorbell::Armed armed, Nanoseconds limit) {
    Doorbell& doorbell = worker_.doorbell();
    Network* network = worker_.network_if_made();
    if (network == nullptr || network_watcher_ != nullptr) {
        const Call::Unlocked unlocked;
        worker_.platform.sleep(doorbell, armed, limit);
        return;
    }
    const Nanoseconds longest = network->longest_sleep();
    if (longest == 0) return;
    network_watcher_ = &sleeper;
    {
        const Call::Unlocked unlocked;
        network->sleep(doorbell, armed, limit > 0 ? std::min(limit, longest) : longest);
    }
    if (network_watcher_ == &sleeper) network_watcher_ = nullptr;
    // This thread may be done waiting, so another takes over the network.
    if (on_doorbell_ > 1) doorbell.ring(worker_.platform);
    // It may also have taken a wake-up that was meant for the program's event loop as well.
    if (worker_.event_descriptor_armed()) worker_.stir();
}

void Sleepers::wake(Sleeper& sleeper) {
    if (!std::exchange(sleeper.woken, true)) sleeper.bell->ring(worker_.platform);
}

void Sleepers::wake_all() {
    for (Sleeper& sleeper : list_) {
        if (sleeper.of_program) wake(sleeper);
    }
}

bool Sleepers::wake_one_that(bool Sleeper::* can) {
    Sleeper* chosen = nullptr;
    for (Sleeper& sleeper : list_) {
        if (!(sleeper.*can)) continue;
        if (sleeper.woken) return false;
        if (chosen == nullptr) chosen = &sleeper;
    }
    if (chosen != nullptr) wake(*chosen);
    return chosen != nullptr;
}

void Sleepers::review(bool stirred) {
    bool news = false;
    for (Sleeper& sleeper : list_) {
        const bool must_poll = poll_wanted_ && sleeper.bell == &worker_.doorbell();
        if (sleeper.woken || !(must_poll || sleeper.done())) continue;
        wake(sleeper);
        news = true;
    }
    poll_wanted_ = false;
    if (worker_.callbacks.completions_due()) news |= wake_one_that(&Sleeper::runs_completions);
    if (pollers == 0) {
        if (worker_.tasks.may_go_on(stirred)) news |= wake_one_that(&Sleeper::runs_tasks);
        if (!doorbell_watched()) wake_one_that(&Sleeper::of_program);
    }
    // A woken thread counts as stalled until it has run.
    if (news && worker_.observers.stalls != nullptr) worker_.observers.stalls->note_activity();
}

void Sleepers::forget_other_threads() {
    list_ = {};
    pollers = on_doorbell_ = 0;
    network_watcher_ = nullptr;
}

}  // namespace chorus
