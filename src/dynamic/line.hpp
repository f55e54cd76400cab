// The socket over which two processes that know nothing of each other first talk.
#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dynamic/descriptor_wait.hpp"
#include "dynamic/own_socket.hpp"

namespace chorus {

/// Carries short messages over a stream or a local socket. It never blocks, except in the engine's own wait.
class Line {
public:
    /// Whoever announces a longer message breaks the line.
    static constexpr std::size_t longest = 1000;

    explicit Line(Descriptor socket) : socket_(std::make_unique<OwnSocket>(std::move(socket))) {}

    void send(std::string_view message);

    /// The next message, if all of it has arrived.
    std::optional<std::string> take();

    /// Waits for the next message. Nothing if the line breaks, or at `deadline` unless that is zero.
    std::optional<std::string> await(Nanoseconds deadline = 0, const Health* group = nullptr);

    [[nodiscard]] bool broken() const { return broken_; }
    [[nodiscard]] int socket() const { return **socket_; }

private:
    [[nodiscard]] bool wait(short event, Nanoseconds deadline, const Health* group = nullptr) const;

    std::unique_ptr<OwnSocket> socket_;
    std::string input_;
    bool broken_ = false;
};

}  // namespace chorus
