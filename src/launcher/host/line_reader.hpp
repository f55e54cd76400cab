// Reads one of a rank's output pipes, and passes on whole lines.
#pragma once

#include <optional>

#include "launcher/host/host.hpp"

namespace chorus::launcher {

class LineReader : Pinned {
public:
    /// A rank that writes straight to the terminal has no `pipe`.
    LineReader(EventLoop& loop, Descriptor pipe, Rank rank, int stream, const Host::Listener& listener);

    [[nodiscard]] bool open() const { return pipe_.has_value(); }
    [[nodiscard]] int pipe() const { return pipe_ ? **pipe_ : -1; }
    [[nodiscard]] Rank rank() const { return rank_; }

    /// While it is held, only drain() reads or passes on anything.
    void hold(bool held);

    /// Passes on all that has been written so far.
    void drain();

private:
    bool read();
    void pass_on(std::size_t size);
    void time_unfinished_line();

    EventLoop& loop_;
    std::optional<Watch> pipe_;
    Rank rank_;
    int stream_;
    const Host::Listener& listener_;
    std::string unfinished_;
    Nanoseconds unfinished_since_ = 0;
    Alarm patience_ends_;
    bool held_ = false;
};

}  // namespace chorus::launcher
