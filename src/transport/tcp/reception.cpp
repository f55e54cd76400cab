#include "transport/tcp/reception.hpp"

#include "base/error.hpp"
#include "base/parameters.hpp"
#include "boot/local_socket.hpp"

namespace chorus {
namespace {

constexpr std::size_t most_strangers = 64;

/// A stranger has this long to prove itself before it must make way for the next. Callers wait in the kernel meanwhile.
constexpr Nanoseconds least_patience = 100 * millisecond;

}  // namespace

std::uint16_t Reception::port() {
    if (!ip_listener_) {
        Listener listener = listen_on_ip();
        port_ = listener.port;
        listen(ip_listener_, std::move(listener.socket), false);
    }
    return port_;
}

const std::string& Reception::local_name() {
    if (!local_listener_) {
        // Other users can see the name, but cannot guess it beforehand to take it first.
        const ProcessId identity{job().id, job().rank};
        local_name_ = text("peer-{:x}", keyed_hash(job().secret, std::as_bytes(std::span(&identity, 1))));
        Descriptor socket = listen_locally(local_name_);
        if (!socket) fail_system("listen for processes of other jobs");
        listen(local_listener_, std::move(socket), true);
    }
    return local_name_;
}

void Reception::listen(std::optional<Watch>& listener, Descriptor socket, bool local) {
    listener.emplace(std::move(socket), EPOLLIN,
                     [this, &listener, local](std::uint32_t /*events*/) { return take_call(*listener, local); });
}

bool Reception::take_call(Watch& listener, bool local) {
    if (strangers_.size() < most_strangers) {
        if (Descriptor socket = local ? accept_locally(*listener) : accept_from(*listener)) {
            greet(std::move(socket), local);
            return true;
        }
        if (errno != EMFILE && errno != ENFILE) return false;
        if (strangers_.empty()) fail_system("take a connection from another process");
    }
    make_room(listener);
    return true;
}

void Reception::make_room(Watch& listener) {
    if (now() - strangers_.front().arrived >= least_patience) return strangers_.pop_front();
    listener.wait_for(0);
    reopening_.set(now() + millisecond, [this] {
        if (ip_listener_) ip_listener_->wait_for(EPOLLIN);
        if (local_listener_) local_listener_->wait_for(EPOLLIN);
    });
}

void Reception::greet(Descriptor socket, bool local) {
    const auto stranger = strangers_.emplace(strangers_.end());
    stranger->parley.emplace(std::move(socket), local, [this, stranger](int error) {
        Parley& parley = *stranger->parley;
        if (error == EMFILE) fail(Err::other, "cannot take the memory of another job: {}", explain_errno(error));
        if (error == 0 && parley.message.step == Handshake::Step::hello && parley.proves(job().secret)) {
            proven_(parley);
        } else if (error == 0) {
            parley.say(Handshake::Step::refused, {});
        }
        strangers_.erase(stranger);
    });
    stranger->deadline.set(now() + parameter("connect_timeout").number,
                           [this, stranger] { strangers_.erase(stranger); });
    stranger->parley->say(Handshake::Step::greeting, {});
}

}  // namespace chorus
