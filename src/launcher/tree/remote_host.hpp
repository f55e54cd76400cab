// Starts the agent on another host, or connects to one that a Slurm step has started, and stands for its subtree.
#pragma once

#include <optional>

#include "launcher/host/host.hpp"
#include "launcher/tree/agent_link.hpp"
#include "launcher/tree/agent_socket.hpp"

namespace chorus::launcher {

/// After its agents have finished, how long a launcher gets to tell its batch system so.
inline constexpr Nanoseconds time_for_launcher_to_exit = second;

/// Why a line that has `greeting_start` in it is not our greeting.
std::string explain_wrong_greeting(std::string_view host, std::string_view line);

class RemoteHost : Pinned {
public:
    RemoteHost(EventLoop& loop, Host::Listener listener, Subtree subtree, Nanoseconds link_timeout);

    /// An order, which waits if the agent has not answered yet.
    void send(const LinkFrame& frame);

    /// As AgentLink::note.
    void note(const CheckpointOrder& order) {
        if (link_) link_->note(order);
    }

    /// For an End: an agent that has not answered yet is not waited for.
    void give_up_starting();

    /// As for a Host.
    void advance();
    void child_ended(const Ending& child);

private:
    void log_in(const Destination& host);
    void await_greeting(Descriptor input, Descriptor output);
    void read_greeting();
    void take_event(Event event);
    void hang_up(Nanoseconds patience);
    void give_up(const std::string& why);

    EventLoop& loop_;
    Host::Listener listener_;
    LaunchMethod method_;
    std::string name_;
    std::vector<int> hosts_;  ///< Its own, and those that are reached through it.
    Nanoseconds link_timeout_;
    pid_t pid_ = 0;        ///< Of the launcher, until it ends.
    std::string program_;  ///< The launcher's, such as `blaunch` for "lsf".
    std::optional<AgentDial> dial_;
    std::optional<AgentListener> call_back_;
    Descriptor to_agent_;
    std::optional<Watch> from_agent_;
    std::string before_greeting_;
    std::vector<LinkFrame> unsent_;  ///< Until the greeting.
    std::optional<AgentLink<Order, Event>> link_;
    Alarm deadline_;  ///< For the greeting, and later for the launcher to exit.
    enum class Stage : std::uint8_t { starting, linked, closing } stage_ = Stage::starting;
};

}  // namespace chorus::launcher
