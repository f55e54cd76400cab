#include "os/event_loop.hpp"

#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.hpp"

namespace chorus {

Watch::Watch(EventLoop& loop, Descriptor descriptor, std::uint32_t events, Handler handler)
    : loop_(loop), descriptor_(std::move(descriptor)), events_(events), handler_(std::move(handler)) {
    loop.control(EPOLL_CTL_ADD, *descriptor_, events);
    state_ = State::in_epoll;
    enlist();
}

Watch::Watch(EventLoop& loop, int borrowed, std::uint32_t events, Handler handler)
    : loop_(loop), descriptor_(borrowed), events_(events), borrowed_(true), handler_(std::move(handler)) {
    enlist();
}

void Watch::enlist() {
    if (*descriptor_ >= std::ssize(loop_.watches_)) loop_.watches_.resize(*descriptor_ + 1);
    loop_.watches_[*descriptor_] = this;
    serial_ = ++loop_.watches_made_;
}

void Watch::wait_for(std::uint32_t events) {
    if (std::exchange(events_, events) != events && state_ == State::in_epoll)
        loop_.control(EPOLL_CTL_MOD, *descriptor_, events);
}

void Watch::pause() {
    if (std::exchange(state_, State::paused) == State::in_epoll)
        epoll_ctl(*loop_.epoll_, EPOLL_CTL_DEL, *descriptor_, nullptr);
}

void Watch::resume() {
    if (state_ != State::paused) return;
    epoll_event event{.events = events_, .data = {.fd = *descriptor_}};
    if (epoll_ctl(*loop_.epoll_, EPOLL_CTL_ADD, *descriptor_, &event) == 0) {
        state_ = State::in_epoll;
        return;
    }
    if (errno != EPERM) fail_system("watch a descriptor");
    state_ = State::always_ready;
    loop_.remind(*this);
}

Descriptor Watch::release() {
    if (!descriptor_) return {};
    pause();  // Closing is not enough: a child of this process may hold a copy.
    loop_.watches_[*descriptor_] = nullptr;
    if (loop_.hot_ == this) loop_.hot_ = nullptr;
    if (borrowed_) descriptor_.release();
    return std::move(descriptor_);
}

EventLoop::EventLoop()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)), timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
    if (!epoll_ || !timer_) fail_system("prepare to wait for sockets");
    control(EPOLL_CTL_ADD, *timer_, EPOLLIN);
}

void EventLoop::set(Alarm& alarm, Nanoseconds time, std::function<void()> action) {
    if (alarms_.set(alarm, time, std::move(action))) set_timer();
}

void EventLoop::control(int operation, int descriptor, std::uint32_t events) {
    epoll_event event{.events = events, .data = {.fd = descriptor}};
    if (epoll_ctl(*epoll_, operation, descriptor, &event) != 0) fail_system("watch a socket");
}

bool EventLoop::call(int descriptor, std::uint32_t events) {
    const Watch* watch = watches_[descriptor];
    return watch != nullptr && Watch::Handler(watch->handler_)(events);  // A copy, which outlives the watch.
}

bool EventLoop::poll(bool busy) {
    ++polls_;
    if (const std::ptrdiff_t due = std::ssize(to_remind_); due > 0) {
        for (std::ptrdiff_t i = 0; i < due; ++i) call(to_remind_[i], 0);  // A handler may add a reminder.
        to_remind_.erase(to_remind_.begin(), to_remind_.begin() + due);
    }
    if (std::exchange(skips_, false)) return false;
    const bool hasty = std::exchange(hurried_, false) || busy;
    if (busy) hot_ = nullptr;
    if (!hasty || ++hasty_polls_ >= (hot_ != nullptr ? 8 : 32)) return handle_ready();
    return hot_ != nullptr && call(**hot_, EPOLLIN);
}

bool EventLoop::handle_ready() {
    hasty_polls_ = 0;
    std::array<epoll_event, 32> events;
    const int count = epoll_wait(*epoll_, events.data(), events.size(), 0);
    empty_looks_ = count > 0 ? 0 : empty_looks_ + 1;
    bool worked = false;
    for (int i = 0; i < count; ++i) {
        const int descriptor = events[i].data.fd;
        worked |= descriptor == *timer_ ? sound_alarms() : call(descriptor, events[i].events);
    }
    return worked;
}

void EventLoop::run_once(bool may_block) {
    std::vector<epoll_event> ready(watches_.size() + 1);  // Room for all, or the order would depend on which fit.
    const int count =
        epoll_wait(*epoll_, ready.data(), static_cast<int>(ready.size()), may_block && may_sleep() ? -1 : 0);
    if (count < 0 && errno != EINTR) fail_system("wait for events");
    if (count < 0) return;  // After a stop, alarms are overdue, but what has come meanwhile must be seen first.
    const Nanoseconds woken = now();
    ready.resize(count);
    const bool timer_expired = std::erase_if(ready, [&](epoll_event event) { return event.data.fd == *timer_; }) > 0;
    for (const int descriptor : std::exchange(to_remind_, {})) {
        if (watches_[descriptor] != nullptr) ready.push_back({.events = 0, .data = {.fd = descriptor}});
    }
    std::ranges::sort(ready, {}, [&](epoll_event event) { return watches_[event.data.fd]->serial_; });

    for (const epoll_event event : ready) {
        const int descriptor = event.data.fd;
        const auto is = [&](Watch::State state) {
            return watches_[descriptor] != nullptr && watches_[descriptor]->state_ == state;
        };
        if (event.events == 0 || !is(Watch::State::paused)) call(descriptor, event.events);
        if (is(Watch::State::always_ready) && std::ranges::count(to_remind_, descriptor) == 0)
            to_remind_.push_back(descriptor);
    }
    // An alarm that has fallen due during this turn waits for the next, so that its owner first sees what has come.
    if (timer_expired || (!alarms_.empty() && alarms_.next() <= woken)) {
        alarms_.sound(woken);
        set_timer();
    }
}

bool EventLoop::sound_alarms() {
    const bool sounded = alarms_.sound(now());
    set_timer();
    return sounded;
}

void EventLoop::set_timer() {
    const Nanoseconds time = alarms_.next();
    const itimerspec setting{.it_interval = {}, .it_value = {.tv_sec = time / second, .tv_nsec = time % second}};
    timerfd_settime(*timer_, TFD_TIMER_ABSTIME, &setting, nullptr);
}

}  // namespace chorus
