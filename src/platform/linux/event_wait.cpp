#include "platform/linux/event_wait.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include <array>

#include "base/error.hpp"

namespace chorus {

void EventWait::sleep(Doorbell& bell, Doorbell::Armed armed, Nanoseconds limit) {
    const auto set_sleeping = [&](bool sleeping) {
        const std::lock_guard lock(mutex_);
        sleeping_ = sleeping;
        publish_socket(bell);
    };
    std::array<pollfd, 2> watched{{{*socket_.descriptor, POLLIN, 0}, {loop_.descriptor(), POLLIN, 0}}};
    const timespec timeout{.tv_sec = limit / second, .tv_nsec = limit % second};
    // Either we see the word that a waker has changed, or the waker sees the socket's name.
    set_sleeping(true);
    if (bell.word == armed) ppoll(watched.data(), watched.size(), limit > 0 ? &timeout : nullptr, nullptr);
    set_sleeping(false);
    // This wake-up may also be meant for the descriptor, which the worker now raises.
    if (watched[0].revents != 0) static_cast<void>(socket_.take());
}

int EventWait::arm_descriptor(Doorbell& bell, Nanoseconds limit) {
    if (!for_program_) make_descriptor();
    const std::lock_guard lock(mutex_);
    // A thread that sleeps may not have seen its wake-up yet, so that is left for it to take.
    while (!sleeping_ && socket_.take()) {}
    if (!std::exchange(descriptor_armed_, true)) watch_socket_for(EPOLLIN);
    publish_socket(bell);
    const itimerspec setting{.it_interval = {}, .it_value = {.tv_sec = limit / second, .tv_nsec = limit % second}};
    timerfd_settime(*timer_, 0, &setting, nullptr);
    return *for_program_;
}

void EventWait::raise_descriptor(Doorbell& bell) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(descriptor_armed_, false)) return;
    // The socket sends nothing, so it is always writable. This takes effect at once, which setting the timer would not.
    watch_socket_for(EPOLLOUT);
    publish_socket(bell);
}

void EventWait::make_descriptor() {
    Descriptor epoll(epoll_create1(EPOLL_CLOEXEC));
    timer_ = Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
    const auto add = [&](int member) {
        epoll_event event{.events = EPOLLIN};
        return epoll_ctl(*epoll, EPOLL_CTL_ADD, member, &event) == 0;
    };
    if (!epoll || !timer_ || !add(*socket_.descriptor) || !add(loop_.descriptor()) || !add(*timer_))
        fail_system("make the event descriptor");
    for_program_ = std::move(epoll);
}

void EventWait::watch_socket_for(std::uint32_t events) const {
    epoll_event event{.events = events};
    epoll_ctl(*for_program_, EPOLL_CTL_MOD, *socket_.descriptor, &event);
}

}  // namespace chorus
