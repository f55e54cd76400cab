// Bytes on their way to readers that may be slow. A blocked write would leave signals and dead ranks unanswered.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "os/event_loop.hpp"

namespace chorus::launcher {

class Outbox : Pinned {
public:
    explicit Outbox(EventLoop& loop) : loop_(loop) {}

    /// Writing begins in the loop's next turn. The descriptor must stay open for as long as the outbox exists.
    void add(int descriptor, std::string_view bytes);

    /// For bytes that go to many readers: if they are long, they are not copied.
    void add(int descriptor, std::shared_ptr<const std::string> bytes);

    [[nodiscard]] bool empty() const { return waiting_ == 0; }
    [[nodiscard]] bool full() const { return waiting_ > MiB; }

    /// The errno of the first write that failed, whose bytes were dropped; else 0.
    [[nodiscard]] int error() const { return error_; }

private:
    struct Chunk {
        int descriptor;
        std::shared_ptr<const std::string> shared;  ///< If set, it stands for `own`.
        std::string own;
        std::size_t sent = 0;
    };

    Watch& watch_on(int descriptor);
    void send();
    bool send(Chunk& chunk);

    EventLoop& loop_;
    std::optional<Watch> watch_;  ///< Paused unless a reader is behind.
    std::deque<Chunk> chunks_;    ///< One queue, because two descriptors may well lead to the same place.
    Count waiting_ = 0;
    int error_ = 0;
};

}  // namespace chorus::launcher
