// Messages between an agent and its parent, which is mpiexec or another agent. They go over the standard input and
// output of the command that started the agent, or over a socket.
#pragma once

#include <functional>

#include "launcher/common/messages.hpp"
#include "launcher/common/outbox.hpp"

namespace chorus::launcher {

/// The agent's first line. What comes before it is from the login's start-up files.
std::string greeting();
inline constexpr std::string_view greeting_start = "chorus-agent ";

/// A message as it is sent. Any number of links can share it.
using LinkFrame = std::shared_ptr<const std::string>;

template <class Message>
LinkFrame frame_of(Message& message);

template <class Outgoing, class Incoming>
class AgentLink : Pinned {
public:
    /// `on_loss` gets the reason, once, when the other end has closed, fallen silent or sent nonsense.
    AgentLink(EventLoop& loop, Descriptor input, Descriptor output, Nanoseconds timeout,
              std::function<void(Incoming)> on_message, std::function<void(const std::string&)> on_loss);

    void send(Outgoing message) { send(frame_of(message)); }
    void send(LinkFrame frame);
    void set_timeout(Nanoseconds timeout);
    [[nodiscard]] const Outbox& outbox() const { return outbox_; }

    /// For each order that passes. Either end may be silent for long while it syncs files or runs CRIU.
    void note(const CheckpointOrder& order) {
        using enum CheckpointStep;
        patient_ = order.step == freeze || order.step == save || order.step == restore;
        silent_beats_ = 0;
    }

    /// Takes bytes that were read along with the greeting.
    void receive(std::string_view bytes);

private:
    bool read();
    void beat();
    void lose(const std::string& why);

    EventLoop& loop_;
    Watch input_;
    Descriptor output_;
    std::function<void(Incoming)> on_message_;
    std::function<void(const std::string&)> on_loss_;
    Outbox outbox_;
    std::string received_;
    Nanoseconds timeout_ = 0;
    Alarm next_beat_;
    int silent_beats_ = 0;  ///< Counting beats, not time, is not misled by this process having been suspended.
    bool lost_ = false;
    bool patient_ = false;
};

}  // namespace chorus::launcher
