#include "transport/tcp/listener.hpp"

#include "base/error.hpp"
#include "os/local_socket.hpp"
#include "process/parameters.hpp"

namespace chorus {
namespace {

constexpr std::size_t most_unauthenticated = 64;

/// A peer has this long to authenticate itself before it must make way for the next. Callers wait in the kernel
/// meanwhile.
constexpr Nanoseconds least_patience = 100 * millisecond;

}  // namespace

std::uint16_t Listener::port() {
    if (!ip_listener_) {
        ListeningSocket listener = listen_on_ip();
        port_ = listener.port;
        listen(ip_listener_, std::move(listener.socket), false);
    }
    return port_;
}

void Listener::close_port() {
    ip_listener_.reset();
    unauthenticated_.clear();
}

const std::string& Listener::local_name() {
    if (!local_listener_) {
        // Other users can see the name, but cannot guess it beforehand to take it first.
        const ProcessId identity = context_.job.identity();
        local_name_ = text("peer-{:x}", keyed_hash(context_.job.secret, std::as_bytes(std::span(&identity, 1))));
        Descriptor socket = listen_locally(local_name_);
        if (!socket) fail_system("listen for processes of other jobs");
        listen(local_listener_, std::move(socket), true);
    }
    return local_name_;
}

void Listener::listen(std::optional<Watch>& listener, Descriptor socket, bool local) {
    listener.emplace(context_.loop, std::move(socket), EPOLLIN,
                     [this, &listener, local](std::uint32_t /*events*/) { return accept_one(*listener, local); });
}

bool Listener::accept_one(Watch& listener, bool local) {
    if (unauthenticated_.size() < most_unauthenticated) {
        if (Descriptor socket = local ? accept_locally(*listener) : accept_from(*listener)) {
            greet(std::move(socket), local);
            return true;
        }
        if (errno != EMFILE && errno != ENFILE) return false;
        if (unauthenticated_.empty()) fail_system("take a connection from another process");
    }
    make_room(listener);
    return true;
}

void Listener::make_room(Watch& listener) {
    if (now() - unauthenticated_.front().arrived >= least_patience) return unauthenticated_.pop_front();
    listener.wait_for(0);
    context_.loop.set(reopening_, now() + millisecond, [this] {
        if (ip_listener_) ip_listener_->wait_for(EPOLLIN);
        if (local_listener_) local_listener_->wait_for(EPOLLIN);
    });
}

void Listener::greet(Descriptor socket, bool local) {
    const auto peer = unauthenticated_.emplace(unauthenticated_.end());
    peer->handshake.emplace(context_, std::move(socket), local, [this, peer](int error) {
        Handshake& handshake = *peer->handshake;
        if (error == EMFILE) fail(Err::other, "cannot take the memory of another job: {}", explain_errno(error));
        if (error == 0 && handshake.message.step == HandshakeMessage::Step::hello &&
            handshake.proves(context_.job.secret)) {
            authenticated_(handshake);
        } else if (error == 0) {
            handshake.say(HandshakeMessage::Step::refused, {});
        }
        unauthenticated_.erase(peer);
    });
    context_.loop.set(peer->deadline, now() + parameter("connect_timeout").number,
                      [this, peer] { unauthenticated_.erase(peer); });
    peer->handshake->say(HandshakeMessage::Step::greeting, {});
}

}  // namespace chorus
