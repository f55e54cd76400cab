#include "dynamic/own_socket.hpp"

#include <pthread.h>

#include <mutex>
#include <set>

namespace chorus {
namespace {

/// Any thread may fork, even one that may not call MPI, so the library lock is not enough to guard the set.
std::mutex own_sockets_mutex;

std::set<Descriptor*>& own_sockets() {
    static Immortal<std::set<Descriptor*>> all;
    return *all;
}

/// The handlers that are registered first run closest to the fork. So these take their mutex after the library lock,
/// as an MPI call does.
[[gnu::constructor(102)]] void close_own_sockets_in_children() {
    pthread_atfork([] { own_sockets_mutex.lock(); }, [] { own_sockets_mutex.unlock(); },
                   [] {
                       for (Descriptor* socket : own_sockets()) *socket = {};
                       own_sockets_mutex.unlock();
                   });
}

}  // namespace

OwnSocket::OwnSocket(Descriptor socket) : socket_(std::move(socket)) {
    const std::lock_guard guard(own_sockets_mutex);
    own_sockets().insert(&socket_);
}

OwnSocket::~OwnSocket() {
    const std::lock_guard guard(own_sockets_mutex);
    own_sockets().erase(&socket_);
    socket_ = {};
}

}  // namespace chorus
