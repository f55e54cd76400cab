#include "transport/tcp/handshake.hpp"

#include <sys/socket.h>

#include "base/error.hpp"
#include "boot/local_socket.hpp"
#include "boot/raw_bytes.hpp"

namespace chorus {

static_assert(std::has_unique_object_representations_v<Handshake>, "padding would be signed too");

std::uint64_t Handshake::signature(const Secret& secret, std::uint64_t their_challenge) const {
    Handshake covered = *this;
    covered.proof = their_challenge;
    return keyed_hash(secret, std::as_bytes(std::span(&covered, 1)));
}

Parley::Parley(Descriptor descriptor, bool local, std::function<void(int)> heard)
    : socket(std::move(descriptor), EPOLLIN,
             [this, heard = std::move(heard)](std::uint32_t /*events*/) {
                 const int error = receive();
                 if (error != EAGAIN) heard(error);
                 return error != EAGAIN;
             }),
      local(local) {
    challenge_ = draw_random<std::uint64_t>();
    if (!local) tune_connection(*socket);
}

void Parley::say(Handshake::Step step, const Secret& secret, const InboxPlace& inbox) {
    Handshake own{.step = step, .from = {job().id, job().rank}, .inbox = inbox, .challenge = challenge_};
    const bool to_stranger = step == Handshake::Step::greeting || step == Handshake::Step::refused;
    if (!to_stranger) own.proof = own.signature(secret, message.challenge);
    const bool with_memory = local && inbox.slot_count != 0;
    // So few bytes fit whole into a new socket.
    if (!send_locally(*socket, {reinterpret_cast<const char*>(&own), sizeof own},
                      with_memory ? *job().memory.file : -1))
        shutdown(*socket, SHUT_RDWR);
}

bool Parley::proves(const Secret& secret) const {
    return message.version == protocol_version && message.proof == message.signature(secret, challenge_);
}

int Parley::receive() {
    if (local) {
        std::optional<LocalMessage> whole = receive_locally(*socket, false);
        if (!whole) return errno;
        if (whole->bytes.size() != sizeof message) return EPROTO;
        message = load<Handshake>(whole->bytes.data());
        memory = std::move(whole->attached);
    } else {
        // Not a byte more: frames may follow.
        const ssize_t size = recv(*socket, reinterpret_cast<char*>(&message) + filled_, sizeof message - filled_, 0);
        if (size <= 0) return size == 0 ? ECONNRESET : errno;
        filled_ = (filled_ + size) % sizeof message;
    }
    if (message.magic != Handshake::our_magic) return EPROTO;
    return filled_ == 0 ? 0 : EAGAIN;
}

}  // namespace chorus
