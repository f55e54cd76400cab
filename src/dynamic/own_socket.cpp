#include "dynamic/own_socket.hpp"

#include <pthread.h>

#include <set>

#include "dynamic/state.hpp"
#include "process/short_lock.hpp"

namespace chorus {
namespace {

std::set<Descriptor*>& own_sockets() { return process.dynamic->own_sockets; }

[[gnu::constructor]] void close_own_sockets_in_children() {
    pthread_atfork(nullptr, nullptr, [] {
        if (process.dynamic.if_made() == nullptr) return;
        for (Descriptor* socket : own_sockets()) *socket = {};
    });
}

}  // namespace

OwnSocket::OwnSocket(Descriptor socket) : socket_(std::move(socket)) {
    const ShortLock lock;
    own_sockets().insert(&socket_);
}

void OwnSocket::replace(Descriptor socket) {
    const ShortLock lock;
    socket_ = std::move(socket);
}

OwnSocket::~OwnSocket() {
    const ShortLock lock;
    own_sockets().erase(&socket_);
    socket_ = {};
}

}  // namespace chorus
