#include "dynamic/own_socket.hpp"

#include <pthread.h>

#include <set>

#include "base/short_lock.hpp"

namespace chorus {
namespace {

/// The short lock guards it, so a forked child finds it whole.
std::set<Descriptor*>& own_sockets() {
    static Immortal<std::set<Descriptor*>> all;
    return *all;
}

[[gnu::constructor]] void close_own_sockets_in_children() {
    pthread_atfork(nullptr, nullptr, [] {
        for (Descriptor* socket : own_sockets()) *socket = {};
    });
}

}  // namespace

OwnSocket::OwnSocket(Descriptor socket) : socket_(std::move(socket)) {
    const ShortLock lock;
    own_sockets().insert(&socket_);
}

OwnSocket::~OwnSocket() {
    const ShortLock lock;
    own_sockets().erase(&socket_);
    socket_ = {};
}

}  // namespace chorus
