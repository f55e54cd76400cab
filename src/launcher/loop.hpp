// Waiting for descriptors, times, signals and children, all at once. Interests last for one turn, so nothing has to
// be cancelled; in return, an action must cope with an earlier one of the same turn having done its work.
#pragma once

#include <poll.h>
#include <sys/types.h>

#include <functional>
#include <vector>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "launcher/messages.hpp"

namespace chorus::launcher {

struct Ending {
    pid_t pid;
    int status;  ///< As a shell gives it: 128 more than the signal, if there was one.
    int signal;
};

class Loop : Pinned {
public:
    using Action = std::function<void()>;

    Loop(std::function<void(Signal)> on_signal, std::function<void(const Ending&)> on_child);

    void when_readable(int descriptor, Action action) { watch(descriptor, POLLIN, std::move(action)); }
    void when_writable(int descriptor, Action action) { watch(descriptor, POLLOUT, std::move(action)); }
    void at(Nanoseconds time, Action action) { alarms_.emplace_back(time, std::move(action)); }

    /// Sleeps until there is something to do, and does it: signals first, then descriptors, then times.
    void turn();

    /// Reports the children that have ended by now.
    void reap();

private:
    void watch(int descriptor, short events, Action action);
    void read_signals();

    std::function<void(Signal)> on_signal_;
    std::function<void(const Ending&)> on_child_;
    Descriptor signals_;
    std::vector<pollfd> descriptors_;
    std::vector<Action> actions_;
    std::vector<std::pair<Nanoseconds, Action>> alarms_;
};

/// Appends what can be read at once, up to 64 KiB. Returns how much that was, or nothing at the end of the input.
std::optional<Count> read_some(int descriptor, std::string& to);

}  // namespace chorus::launcher
