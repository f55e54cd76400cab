#include "transport/tcp/handshake.hpp"

#include <sys/socket.h>

#include "base/error.hpp"
#include "base/raw_bytes.hpp"
#include "os/local_socket.hpp"

namespace chorus {

static_assert(std::has_unique_object_representations_v<HandshakeMessage>, "padding would be signed too");

std::uint64_t HandshakeMessage::signature(const Secret& secret, std::uint64_t their_challenge) const {
    HandshakeMessage covered = *this;
    covered.proof = their_challenge;
    return keyed_hash(secret, std::as_bytes(std::span(&covered, 1)));
}

Handshake::Handshake(SocketContext context, Descriptor descriptor, bool local, std::function<void(int)> heard)
    : socket(context.loop, std::move(descriptor), EPOLLIN,
             [this, heard = std::move(heard)](std::uint32_t /*events*/) {
                 const int error = receive();
                 if (error != EAGAIN) heard(error);
                 return error != EAGAIN;
             }),
      local(local),
      job_(context.job) {
    challenge_ = draw_random<std::uint64_t>();
    if (!local) tune_connection(*socket);
}

void Handshake::say(HandshakeMessage::Step step, const Secret& secret, const InboxPlace& inbox) {
    HandshakeMessage own{.step = step, .from = job_.identity(), .inbox = inbox, .challenge = challenge_};
    const bool unauthenticated = step == HandshakeMessage::Step::greeting || step == HandshakeMessage::Step::refused;
    if (!unauthenticated) own.proof = own.signature(secret, message.challenge);
    const bool with_memory = local && inbox.slot_count != 0;
    // So few bytes fit whole into a new socket.
    if (!send_locally(*socket, {reinterpret_cast<const char*>(&own), sizeof own}, with_memory ? *job_.memory.file : -1))
        shutdown(*socket, SHUT_RDWR);
}

bool Handshake::proves(const Secret& secret) const {
    return message.version == protocol_version && message.proof == message.signature(secret, challenge_);
}

int Handshake::receive() {
    if (local) {
        std::optional<LocalMessage> whole = receive_locally(*socket, false);
        if (!whole) return errno;
        if (whole->bytes.size() != sizeof message) return EPROTO;
        message = load<HandshakeMessage>(whole->bytes.data());
        memory = std::move(whole->attached);
    } else {
        // Not a byte more: frames may follow.
        const ssize_t size = recv(*socket, reinterpret_cast<char*>(&message) + filled_, sizeof message - filled_, 0);
        if (size <= 0) return size == 0 ? ECONNRESET : errno;
        filled_ = (filled_ + size) % sizeof message;
    }
    if (message.magic != HandshakeMessage::our_magic) return EPROTO;
    return filled_ == 0 ? 0 : EAGAIN;
}

}  // namespace chorus
