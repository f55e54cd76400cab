// Starts an agent on another host, through ssh, srun or the user's command, and stands for it in the front end.
#pragma once

#include <optional>

#include "launcher/child.hpp"
#include "launcher/host.hpp"
#include "launcher/link.hpp"

namespace chorus::launcher {

class RemoteHost final : public Host {
public:
    /// `launcher` is "slurm", "fork", or a command that is used like ssh.
    RemoteHost(Listener listener, std::string launcher)
        : listener_(std::move(listener)), launcher_(std::move(launcher)) {}

    void obey(Order order) override;
    void prepare(Loop& loop) override;
    void child_ended(const Ending& child) override;

private:
    void start(Plan plan);
    void read_greeting();
    void take_event(Event event);
    void hang_up();
    void give_up(const std::string& why);

    Listener listener_;
    std::string launcher_;
    std::string name_;
    pid_t pid_ = 0;  ///< Of the launcher, until it ends.
    Descriptor to_agent_;
    Descriptor from_agent_;
    std::string before_greeting_;
    std::vector<Order> unsent_;  ///< Until the greeting.
    std::optional<Link<Order, Event>> link_;
    Nanoseconds link_timeout_ = 0;
    Nanoseconds deadline_ = 0;  ///< For the greeting, and later for the launcher to exit.
    enum class Stage : std::uint8_t { starting, linked, closing, done } stage_ = Stage::starting;
};

}  // namespace chorus::launcher
