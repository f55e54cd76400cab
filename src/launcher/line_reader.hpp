// Reads one of a rank's output pipes, and passes on whole lines.
#pragma once

#include "launcher/host.hpp"

namespace chorus::launcher {

class LineReader {
public:
    LineReader(Descriptor pipe, Rank rank, int stream, const Host::Listener& listener)
        : pipe_(std::move(pipe)), rank_(rank), stream_(stream), listener_(&listener) {}

    [[nodiscard]] bool open() const { return static_cast<bool>(pipe_); }
    [[nodiscard]] int pipe() const { return *pipe_; }
    [[nodiscard]] Rank rank() const { return rank_; }
    void prepare(Loop& loop);

    /// Passes on all that has been written so far.
    void drain();

private:
    bool read();
    void pass_on(std::size_t size);

    Descriptor pipe_;
    Rank rank_;
    int stream_;
    const Host::Listener* listener_;
    std::string unfinished_;
    Nanoseconds unfinished_since_ = 0;
};

}  // namespace chorus::launcher
