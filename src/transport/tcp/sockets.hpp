// Addresses, listening and connecting. Every socket made here is nonblocking and closes on exec.
// What is learnt of this machine is kept in the process, so these functions need the library lock.
#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/basics.hpp"
#include "base/clock.hpp"
#include "os/descriptor.hpp"

namespace chorus {

struct IpAddress {
    std::array<std::uint8_t, 16> bytes{};  ///< IPv6, or IPv4 as ::ffff:a.b.c.d.

    static std::optional<IpAddress> parse(std::string_view numeric);

    /// Nothing for another family, or for an IPv6 address that means nothing without its interface.
    static std::optional<IpAddress> in(const sockaddr* socket_address);

    [[nodiscard]] std::string numeric() const;
    [[nodiscard]] std::string with_port(std::uint16_t port) const;
    [[nodiscard]] bool is_ipv4() const;
    [[nodiscard]] bool is_loopback() const;
    bool operator==(const IpAddress&) const = default;
    auto& fields() { return bytes; }
};

/// This machine's addresses that the `interfaces` parameter allows, loopback last. Fails if there is none.
std::vector<IpAddress> own_addresses();

/// Whether that parameter allows a network card. It goes by `names`, which may be those of devices or of interfaces,
/// and by the interface that has `address`.
bool is_allowed_card(std::span<const std::string> names, std::optional<IpAddress> address);

/// Whether `other` is on the subnet of the interface that has `own`.
bool is_on_subnet_of(IpAddress own, IpAddress other);

/// Another process's addresses, the likeliest first. Loopback leads there only on the same machine.
std::vector<IpAddress> in_order_of_promise(std::vector<IpAddress> addresses, bool same_machine);

/// Equal for processes that share a kernel, a host name, and loopback and abstract Unix sockets.
std::uint64_t this_machine();

/// For a process that may have been moved to another.
void forget_this_machine();

struct ListeningSocket {
    Descriptor socket;
    std::uint16_t port = 0;
};

/// One socket for IPv4 and IPv6, on a port that the kernel picks.
ListeningSocket listen_on_ip();

/// The next connection, or none with errno set: EAGAIN if none is waiting.
Descriptor accept_from(int listener);

/// None, with errno set, if it fails at once. Else the socket turns writable, and pending_error() has the outcome.
/// Fails if there is no descriptor to be had.
Descriptor start_connecting(IpAddress address, std::uint16_t port);
int pending_error(int socket);

/// Says whether one of the descriptors has become ready by the deadline.
using WaitForDescriptors = std::function<bool(std::span<pollfd>, Nanoseconds deadline)>;

/// Tries the addresses in turn, each for its share of the time left. On failure returns none, and `tried` lists each
/// address with what went wrong.
Descriptor connect_to_any(std::span<const IpAddress> addresses, std::uint16_t port, Nanoseconds deadline,
                          const WaitForDescriptors& wait, std::string& tried);

/// Applies the `tcp_congestion` parameter, unless that keeps the system's choice; and says which. The connections of a
/// listener inherit it.
bool choose_congestion_control(int socket);

/// Sends small writes at once, and makes the kernel report a link that has been cut for `link_timeout`.
void tune_connection(int socket);

/// The kernel reports only an idle link. This finds one that has been sending for `duration` and heard nothing back.
bool gone_unanswered(int socket, Nanoseconds duration);

/// With this on, the kernel gathers short writes while an earlier one is unacknowledged. Turning it off sends them.
void gather_short_writes(int socket, bool on);

/// Whether its send buffer has room for so many bytes, and some to spare. That buffer grows as the connection is used.
bool takes_at_once(int socket, Count bytes);

/// Sends an acknowledgement that the kernel is holding back.
void acknowledge_now(int socket);

/// The other end's address and port, if the socket is connected.
std::optional<std::string> far_end_of(int socket);

}  // namespace chorus
