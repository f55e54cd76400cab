// Messages between mpiexec and an agent, over the standard input and output of the command that started the agent.
#pragma once

#include <functional>

#include "launcher/common/messages.hpp"
#include "launcher/common/outbox.hpp"

namespace chorus::launcher {

/// The agent's first line. What comes before it is from the login's start-up files.
std::string greeting();
inline constexpr std::string_view greeting_start = "chorus-agent ";

template <class Outgoing, class Incoming>
class AgentLink : Pinned {
public:
    /// `on_loss` gets the reason, once, when the other end has closed, fallen silent or sent nonsense.
    AgentLink(EventLoop& loop, Descriptor input, Descriptor output, Nanoseconds timeout,
              std::function<void(Incoming)> on_message, std::function<void(const std::string&)> on_loss);

    void send(Outgoing message);
    void set_timeout(Nanoseconds timeout);
    [[nodiscard]] const Outbox& outbox() const { return outbox_; }

    /// Takes bytes that were read along with the greeting.
    void receive(std::string_view bytes);

private:
    void send_frame(std::string_view body);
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
};

}  // namespace chorus::launcher
