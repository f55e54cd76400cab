// Taking calls. A caller is a stranger until it has proved the job's secret: it costs a descriptor and a few hundred
// bytes, for a limited time, and there is a limit to how many do.
#pragma once

#include <list>

#include "transport/tcp/handshake.hpp"

namespace chorus {

class Reception : Pinned {
public:
    /// `proven` gives its verdict on a hello, and takes the socket if it wants it.
    explicit Reception(std::function<void(Parley&)> proven) : proven_(std::move(proven)) {}

    /// Each starts listening, the first time.
    std::uint16_t port();
    const std::string& local_name();

private:
    struct Stranger {
        Nanoseconds arrived = now();
        std::optional<Parley> parley;
        Alarm deadline;
    };

    void listen(std::optional<Watch>& listener, Descriptor socket, bool local);
    bool take_call(Watch& listener, bool local);
    void make_room(Watch& listener);
    void greet(Descriptor socket, bool local);

    std::function<void(Parley&)> proven_;
    std::optional<Watch> ip_listener_;
    std::optional<Watch> local_listener_;
    std::uint16_t port_ = 0;
    std::string local_name_;
    std::list<Stranger> strangers_;  ///< Oldest first.
    Alarm reopening_;
};

}  // namespace chorus
