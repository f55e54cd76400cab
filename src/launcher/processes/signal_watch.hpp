// Signals and the ends of children, as events of the loop.
#pragma once

#include <sys/types.h>

#include <functional>

#include "launcher/common/messages.hpp"
#include "launcher/processes/endings.hpp"
#include "os/event_loop.hpp"

namespace chorus::launcher {

/// Make it before the loop's other watches, so that each turn handles signals first, and then children.
class SignalWatch : Pinned {
public:
    SignalWatch(EventLoop& loop, std::function<void(Signal)> on_signal, std::function<void(const Ending&)> on_child);

    /// Reports the children and siblings that have ended by now.
    void reap();

private:
    bool read_signals();

    std::function<void(Signal)> on_signal_;
    std::function<void(const Ending&)> on_child_;
    Watch watch_;
    Watch siblings_;
};

}  // namespace chorus::launcher
