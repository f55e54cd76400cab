// Signals and the ends of children, as events of the loop.
#pragma once

#include <sys/types.h>

#include <functional>

#include "launcher/common/messages.hpp"
#include "os/event_loop.hpp"

namespace chorus::launcher {

struct Ending {
    pid_t pid;
    int status;  ///< As a shell gives it: 128 more than the signal, if there was one.
    int signal;
};

/// Make it before the loop's other watches, so that each turn handles signals first, and then children.
class SignalWatch : Pinned {
public:
    SignalWatch(EventLoop& loop, std::function<void(Signal)> on_signal, std::function<void(const Ending&)> on_child);

    /// Reports the children that have ended by now.
    void reap();

private:
    bool read_signals();

    std::function<void(Signal)> on_signal_;
    std::function<void(const Ending&)> on_child_;
    Watch watch_;
};

}  // namespace chorus::launcher
