// Reads standard input for a rank on another host, a piece at a time. A rank on this host reads it itself.
#pragma once

#include <functional>

#include "launcher/common/messages.hpp"
#include "os/event_loop.hpp"

namespace chorus::launcher {

class InputRelay : Pinned {
public:
    /// Starts on the first piece.
    InputRelay(EventLoop& loop, std::function<void(Input)> deliver);

    /// For when the rank's host has taken the last one.
    void read_next() { input_.resume(); }

private:
    bool read();

    EventLoop& loop_;
    std::function<void(Input)> deliver_;
    Watch input_;  ///< Paused while a piece is on its way, and after the last.
    Alarm retry_;
};

}  // namespace chorus::launcher
