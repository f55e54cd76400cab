#include "machine/scheduler.hpp"

#include "machine/heap.hpp"

namespace chorus::simulation {

void SimulatedThread::pause(Nanoseconds until) {
    wake(until);
    fibre_.suspend();
}

void SimulatedThread::wake(Nanoseconds time) {
    time = std::max({time, scheduler_.now(), host.busy_until});
    if (time >= wakes_at_) return;
    wakes_at_ = time;
    scheduler_.queue(*this, time);
}

void SimulatedThread::happen() {
    wakes_at_ = never;
    if (host.busy_until > scheduler_.now()) return wake(host.busy_until);
    if (ended() || !host.enter()) return;
    scheduler_.running = this;
    fibre_.resume();
    scheduler_.running = nullptr;
    host.leave();
    if (ended() && joiner != nullptr) joiner->wake(0);
}

void Scheduler::queue(Event& event, Nanoseconds time) {
    const Uncharged uncharged;
    entries_.push({std::max(time, now_), random(), &event});
}

SimulatedThread& Scheduler::spawn(Host& host, std::function<void()> work) {
    const Uncharged uncharged;
    SimulatedThread& thread = threads_.emplace_back(*this, host, std::move(work));
    thread.wake(now_);
    return thread;
}

bool Scheduler::run(Nanoseconds limit) {
    while (!entries_.empty()) {
        const Entry next = entries_.top();
        entries_.pop();
        if (!next.event->due(next.time)) continue;
        if (next.time > limit) return false;
        now_ = next.time;
        next.event->happen();
    }
    return true;
}

}  // namespace chorus::simulation
