// Waiting for a doorbell and an event loop at once: in a thread of ours, or in the program's own poll or epoll.
#pragma once

#include <mutex>

#include "os/event_loop.hpp"
#include "platform/linux/wake.hpp"

namespace chorus {

/// The functions are those of Network. Both kinds of wait may be under way together, and share one wake-up socket.
class EventWait : Pinned {
public:
    explicit EventWait(const EventLoop& loop) : loop_(loop) {}

    void sleep(Doorbell& bell, Doorbell::Armed armed, Nanoseconds limit);

    /// `limit` is positive.
    int arm_descriptor(Doorbell& bell, Nanoseconds limit);
    void raise_descriptor(Doorbell& bell);

private:
    void make_descriptor();
    void watch_socket_for(std::uint32_t events) const;
    void publish_socket(Doorbell& bell) const { bell.socket = sleeping_ || descriptor_armed_ ? socket_.name : 0; }

    const EventLoop& loop_;
    WakeSocket socket_;
    Descriptor for_program_;  ///< An epoll over the socket, the loop and the timer. It is made on first use.
    Descriptor timer_;

    std::mutex mutex_;  ///< Guards what follows, because a thread sleeps without the library lock.
    bool sleeping_ = false;
    bool descriptor_armed_ = false;
};

}  // namespace chorus
