// Starts an agent on another host, through ssh, srun or the user's command, and stands for it in the front end.
#pragma once

#include <optional>

#include "launcher/agent/agent_link.hpp"
#include "launcher/host/host.hpp"
#include "launcher/processes/child.hpp"

namespace chorus::launcher {

class RemoteHost final : public Host {
public:
    /// `launcher` is "slurm", "fork", or a command that is used like ssh.
    RemoteHost(EventLoop& loop, Listener listener, std::string launcher)
        : loop_(loop), listener_(std::move(listener)), launcher_(std::move(launcher)) {}

    void obey(Order order) override;
    void advance() override;
    void child_ended(const Ending& child) override;

private:
    void start(JobSpec spec);
    void read_greeting();
    void take_event(Event event);
    void hang_up(Nanoseconds patience);
    void give_up(const std::string& why);

    EventLoop& loop_;
    Listener listener_;
    std::string launcher_;
    std::string name_;
    pid_t pid_ = 0;  ///< Of the launcher, until it ends.
    Descriptor to_agent_;
    std::optional<Watch> from_agent_;
    std::string before_greeting_;
    std::vector<Order> unsent_;  ///< Until the greeting.
    std::optional<AgentLink<Order, Event>> link_;
    Nanoseconds link_timeout_ = 0;
    Alarm deadline_;  ///< For the greeting, and later for the launcher to exit.
    enum class Stage : std::uint8_t { starting, linked, closing, done } stage_ = Stage::starting;
};

}  // namespace chorus::launcher
