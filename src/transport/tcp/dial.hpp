// Calling another process: its addresses are tried side by side, each with a head start on the next, and the first at
// which that process greets us gets our hello.
//
// Only reaching its kernel has a deadline. The process itself answers when it next calls MPI, which may be hours later.
#pragma once

#include <list>

#include "transport/tcp/handshake.hpp"

namespace chorus {

class Dial : Pinned {
public:
    class Caller {
    public:
        /// Either may destroy the dial. Neither is called from its constructor.
        virtual void answered(Handshake& handshake) = 0;
        virtual void unanswered(const std::string& why) = 0;

    protected:
        ~Caller() = default;
    };

    Dial(SocketContext context, Caller& caller, Address peer, InboxPlace own_inbox);

    /// From then on the peer may already have taken this connection for the one between us.
    [[nodiscard]] bool said_hello() const { return said_hello_; }

private:
    struct Attempt {
        std::string place;
        std::optional<Handshake> handshake;
        Alarm deadline;
    };

    void start();
    void start_again();
    void try_next_address();
    void attempt(std::string place, Descriptor socket, bool local);
    void heard(Attempt& attempt, int error);
    void abandon(Attempt& attempt, std::string_view why);
    void note_failure(std::string_view place, std::string_view why);
    void give_up(std::string why);

    SocketContext context_;
    Caller& caller_;
    Address peer_;
    InboxPlace own_inbox_;
    std::vector<IpAddress> untried_;
    std::list<Attempt> attempts_;
    std::string failures_;
    Alarm next_step_;
    bool said_hello_ = false;
};

}  // namespace chorus
