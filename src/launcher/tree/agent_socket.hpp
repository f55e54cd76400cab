// A TCP connection between an agent and its parent, where a launcher's standard input and output cannot be the link.
// Either may be the one that listens. Each proves that it knows the job's password, which is itself never sent:
//
//     caller    --- its challenge ----------------->  listener
//               <-- its challenge, and its proof ---
//               --- its proof --------------------->
//
// A proof signs both challenges, the signer's role and the endpoint's nonce. So it cannot be replayed, reflected, or
// used at another listener of the same job.
#pragma once

#include <list>
#include <optional>

#include "os/event_loop.hpp"
#include "transport/tcp/sockets.hpp"

namespace chorus::launcher {

/// Where to call. It is no secret.
struct AgentEndpoint {
    std::uint64_t machine = 0;
    std::uint64_t nonce = 0;
    std::uint16_t port = 0;
    std::vector<IpAddress> addresses;
    auto fields() { return std::tie(machine, nonce, port, addresses); }
};

/// One end of a connection whose handshake is under way.
struct AgentHandshake {
    std::optional<Watch> socket;
    std::string place;  ///< That the caller is trying.
    std::uint64_t challenge = 0;
    std::string heard;
};

/// Takes the first caller that proves the password, and then stops listening. Others cost little and learn nothing.
class AgentListener : Pinned {
public:
    AgentListener(EventLoop& loop, std::string password, std::function<void(Descriptor)> connected);

    /// As one word.
    [[nodiscard]] std::string endpoint() const;

private:
    void accept_one();
    bool hear(AgentHandshake& caller);

    EventLoop& loop_;
    std::string password_;
    std::function<void(Descriptor)> connected_;
    AgentEndpoint endpoint_;
    std::optional<Watch> listener_;
    std::list<AgentHandshake> callers_;  ///< Oldest first.
};

/// Tries an endpoint's addresses side by side, each with a head start on the next. Its owner sets the time limit.
class AgentDial : Pinned {
public:
    /// One of the two is called from the loop, once. `failed` gets what was tried.
    AgentDial(EventLoop& loop, std::string_view endpoint, std::string password,
              std::function<void(Descriptor)> connected, std::function<void(const std::string&)> failed);

    /// Each address so far, with what became of it.
    [[nodiscard]] std::string tried() const;

private:
    using Attempt = std::list<AgentHandshake>::iterator;

    void try_next_address();
    void hear(Attempt attempt);
    void abandon(Attempt attempt, std::string_view why);

    EventLoop& loop_;
    std::string password_;
    std::function<void(Descriptor)> connected_;
    std::function<void(const std::string&)> failed_;
    AgentEndpoint endpoint_;  ///< With the addresses that are still untried.
    std::list<AgentHandshake> attempts_;
    std::string failures_;
    Alarm next_address_;
};

}  // namespace chorus::launcher
