// How a connection opens. The listener greets, the caller says hello, and the listener gives its verdict.
// Each side proves that it knows the listener's secret by signing the other's challenge; the secret itself is not sent.
#pragma once

#include "os/event_loop.hpp"
#include "transport/address.hpp"
#include "transport/shm/shm_transport.hpp"

namespace chorus {

/// What every part of the socket transport needs of its rank.
struct SocketContext {
    const Job& job;
    EventLoop& loop;
};

struct HandshakeMessage {
    enum class Step : std::uint64_t {
        greeting,
        hello,
        welcome,
        crossed,  ///< The two have another connection, or are about to.
        refused,
    };

    static constexpr std::uint32_t our_magic = 0x524f4843;  // "CHOR"

    std::uint32_t magic = our_magic;
    std::uint32_t version = protocol_version;
    Step step{};
    ProcessId from{};
    InboxPlace inbox{};  ///< On a Unix socket, in the memory that comes with a hello or a welcome.
    std::uint64_t challenge = 0;
    std::uint64_t proof = 0;

    /// What `proof` should be, in answer to the other side's challenge.
    [[nodiscard]] std::uint64_t signature(const Secret& secret, std::uint64_t their_challenge) const;
};

/// A socket whose handshake is under way.
class Handshake : Pinned {
public:
    /// `local` is for a Unix socket. `heard` may destroy the handshake; its argument is errno, or zero for a message.
    Handshake(SocketContext context, Descriptor socket, bool local, std::function<void(int error)> heard);

    /// A failure shows as the end of the input.
    void say(HandshakeMessage::Step step, const Secret& secret, const InboxPlace& inbox = {});

    /// Whether the last message is of our protocol, and signed with `secret`.
    [[nodiscard]] bool proves(const Secret& secret) const;

    Watch socket;
    const bool local;
    HandshakeMessage message;  ///< The last one heard.
    Descriptor memory;         ///< What came with it.

private:
    /// EAGAIN until a message is complete.
    int receive();

    const Job& job_;
    std::uint64_t challenge_ = 0;
    std::size_t filled_ = 0;
};

}  // namespace chorus
