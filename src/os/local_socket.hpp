// Sockets between one user's processes on one machine, which can carry descriptors.
// Their names are abstract, so they need no folder and vanish with their process. Messages keep their boundaries.
// A function that fails returns nothing, or false, with errno set.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "os/descriptor.hpp"

namespace chorus {

/// A listener that does not block. Every user can see `name`, which is cut to 90 bytes. EADDRINUSE if it is taken.
Descriptor listen_locally(std::string_view name);

/// The next connection from this user; those of others are dropped. EAGAIN if there is none.
Descriptor accept_locally(int listener);

/// Returns before the listener accepts. ECONNREFUSED if there is none on this machine, EACCES if it is another user's.
/// While the listener's queue is full this waits, or with `patient` off fails with EAGAIN.
Descriptor connect_locally(std::string_view name, bool patient = true);

/// Wraps a call of recv() or recvmsg(). On these sockets the kernel first looks for a message and then for the end, so
/// it can report the end although a last message has come in between. Only a second report is to be believed.
ssize_t up_to_true_end(auto receive) {
    const ssize_t size = receive();
    return size != 0 ? size : receive();
}

struct LocalMessage {
    static constexpr std::size_t longest = 1024;

    std::string bytes;
    Descriptor attached;
};

/// `bytes` is not empty. The receiver gets a copy of the descriptor `attached`, if that is not negative.
bool send_locally(int socket, std::string_view bytes, int attached = -1);

/// ECONNRESET once the other end has closed. If no message is there this waits, or with `patient` off fails with
/// EAGAIN.
std::optional<LocalMessage> receive_locally(int socket, bool patient = true);

}  // namespace chorus
