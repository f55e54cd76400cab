// Accepting connections. Until a peer has proved that it knows the job's secret, it costs a descriptor and a few
// hundred bytes, for a limited time, and there is a limit to how many such unauthenticated peers there are.
#pragma once

#include <list>

#include "transport/tcp/handshake.hpp"

namespace chorus {

class Listener : Pinned {
public:
    /// `authenticated` gives its verdict on a hello, and takes the socket if it wants it.
    Listener(SocketContext context, std::function<void(Handshake&)> authenticated)
        : context_(context), authenticated_(std::move(authenticated)) {}

    /// Each starts listening, the first time.
    std::uint16_t port();
    const std::string& local_name();

    /// Drops the callers that are not authenticated yet, too. The next port() is a new one.
    void close_port();

private:
    struct UnauthenticatedPeer {
        Nanoseconds arrived = now();
        std::optional<Handshake> handshake;
        Alarm deadline;
    };

    void listen(std::optional<Watch>& listener, Descriptor socket, bool local);
    bool accept_one(Watch& listener, bool local);
    void make_room(Watch& listener);
    void greet(Descriptor socket, bool local);

    SocketContext context_;
    std::function<void(Handshake&)> authenticated_;
    std::optional<Watch> ip_listener_;
    std::optional<Watch> local_listener_;
    std::uint16_t port_ = 0;
    std::string local_name_;
    std::list<UnauthenticatedPeer> unauthenticated_;  ///< Oldest first.
    Alarm reopening_;
};

}  // namespace chorus
