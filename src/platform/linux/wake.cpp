#include "platform/linux/wake.hpp"

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <climits>

#include "base/error.hpp"
#include "process/process.hpp"
#include "process/short_lock.hpp"

namespace chorus {

struct WakeSender {
    Descriptor socket;
};

namespace {

/// The kernel names a socket with a zero byte and five digits.
constexpr socklen_t wake_address_size = offsetof(sockaddr_un, sun_path) + 6;

Descriptor datagram_socket() { return Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

void send_wake_up(std::uint64_t name) {
    const ShortLock lock;
    Descriptor& sender = process.wake_sender->socket;
    sockaddr_un address{.sun_family = AF_UNIX};
    store(address.sun_path, name);
    const auto send = [&] {
        return sendto(*sender, "", 1, 0, reinterpret_cast<sockaddr*>(&address), wake_address_size) == 1;
    };
    if (sender && (send() || errno != EAGAIN)) return;
    // Unread datagrams count against the buffer of the socket that sent them. Some hundreds fill it, so we replace it.
    sender = datagram_socket();
    send();
}

}  // namespace

void wake_sleepers(Doorbell& bell) {
    if (const std::uint64_t name = bell.socket) send_wake_up(name);
    syscall(SYS_futex, &bell.word, FUTEX_WAKE, INT_MAX);
}

WakeSocket::WakeSocket() : descriptor(datagram_socket()) {
    sockaddr_un address{.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (!descriptor || bind(*descriptor, generic, sizeof address.sun_family) != 0 ||
        getsockname(*descriptor, generic, &size) != 0)
        fail_system("make the socket that wakes this process");
    name = load<std::uint64_t>(address.sun_path);
}

bool WakeSocket::take() const {
    char byte = 0;
    return recv(*descriptor, &byte, 1, 0) >= 0;
}

}  // namespace chorus
