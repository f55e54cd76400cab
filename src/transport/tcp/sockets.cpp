#include "transport/tcp/sockets.hpp"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <linux/sock_diag.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <system_error>

#include "base/error.hpp"
#include "os/system.hpp"
#include "process/open_mpi_parameters.hpp"
#include "process/parameters.hpp"
#include "process/process.hpp"

namespace chorus {

struct NetworkState {
    struct Interface {
        std::string name;
        IpAddress address;
        int prefix;  ///< The length of its subnet's part of the 128 bits.
    };

    std::vector<Interface> interfaces;
    std::optional<std::uint64_t> machine;
};

namespace {

constexpr int socket_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;
constexpr std::size_t ipv4_offset = 12;
constexpr std::size_t most_addresses = 16;

IpAddress from_ipv4(in_addr ipv4) {
    IpAddress address{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};
    store(&address.bytes[ipv4_offset], ipv4);
    return address;
}

int common_prefix(const IpAddress& left, const IpAddress& right) {
    for (int i = 0; i < 16; ++i) {
        if (const auto difference = static_cast<std::uint8_t>(left.bytes[i] ^ right.bytes[i]))
            return 8 * i + std::countl_zero(difference);
    }
    return 128;
}

using Interface = NetworkState::Interface;

const std::vector<Interface>& interfaces() {
    std::vector<Interface>& known = process.network->interfaces;
    if (!known.empty()) return known;
    ifaddrs* list = nullptr;
    if (getifaddrs(&list) != 0) fail_system("list this machine's network interfaces");
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
        const std::optional<IpAddress> address = IpAddress::in(entry->ifa_addr);
        if (!address || (entry->ifa_flags & IFF_UP) == 0) continue;
        int prefix = address->is_ipv4() ? 80 : 0;  // The 16 ones that mark IPv4 are counted with the mask.
        for (const std::uint8_t byte : IpAddress::in(entry->ifa_netmask).value_or(IpAddress{}).bytes)
            prefix += std::popcount(byte);
        known.push_back({entry->ifa_name, *address, prefix});
    }
    freeifaddrs(list);
    return known;
}

/// `pattern` is a name, which may have wildcards, an address, or a subnet.
bool matches(const Interface& interface, std::string_view pattern, const Parameter& from) {
    const std::size_t slash = pattern.find('/');
    const std::optional<IpAddress> subnet = IpAddress::parse(pattern.substr(0, slash));
    if (slash == std::string_view::npos)
        return subnet ? subnet == interface.address
                      : fnmatch(std::string(pattern).c_str(), interface.name.c_str(), 0) == 0;
    const std::int64_t bits = parse_integer(pattern.substr(slash + 1)).value_or(-1);
    if (!subnet || bits < 0 || bits > (subnet->is_ipv4() ? 32 : 128))
        fail(Err::other, "{} has '{}', which is not a subnet such as 10.1.0.0/16", from.variable(), pattern);
    return common_prefix(*subnet, interface.address) >= bits + (subnet->is_ipv4() ? 96 : 0);
}

/// `aliases` are all the ways to name one network card.
bool allowed(std::span<const Interface> aliases, const Parameter& choice) {
    const auto is_named_by = [&](std::string_view pattern) {
        return std::ranges::any_of(aliases, [&](const Interface& alias) { return matches(alias, pattern, choice); });
    };
    bool any_named = false;
    bool named = false;
    for (std::string_view pattern : split(choice.value, ',')) {
        pattern = trimmed(pattern);
        if (pattern.starts_with('^')) {
            if (is_named_by(pattern.substr(1))) return false;
        } else if (!pattern.empty()) {
            any_named = true;
            named |= is_named_by(pattern);
        }
    }
    return named || !any_named;
}

bool is_open_mpis(const Parameter& choice) { return choice.origin.starts_with(open_mpi_variable_prefix); }

/// A variable that may be left over from Open MPI does not override a choice that was made for Chorus.
const Parameter& choice_for_tcp() {
    const Parameter& general = parameter("interfaces");
    const Parameter& special = parameter("tcp_interfaces");
    return special.value.empty() || (is_open_mpis(special) && !general.value.empty()) ? general : special;
}

class SocketAddress {
public:
    SocketAddress(IpAddress address, std::uint16_t port) {
        if (address.is_ipv4()) {
            store(&storage_, sockaddr_in{AF_INET, htons(port), load<in_addr>(&address.bytes[ipv4_offset]), {}});
        } else {
            storage_ = {AF_INET6, htons(port), 0, std::bit_cast<in6_addr>(address), 0};
        }
    }
    [[nodiscard]] int family() const { return storage_.sin6_family; }
    sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage_); }
    [[nodiscard]] std::uint16_t port() const { return ntohs(storage_.sin6_port); }  ///< Alike in both families.

    socklen_t size = sizeof storage_;

private:
    sockaddr_in6 storage_{};
};

void set_option(int socket, int level, int name, std::int64_t value) {
    const int narrow = static_cast<int>(value);
    setsockopt(socket, level, name, &narrow, sizeof narrow);
}

}  // namespace

/// BBR paces packets at the rate that it has last seen, so a long message after short ones waits for tens of
/// milliseconds. A socket that has once been connected under BBR stays paced, though less, so this is best done before.
bool choose_congestion_control(int socket) {
    const Parameter& wish = parameter("tcp_congestion");
    std::string_view method = wish.value;
    if (method == "auto") {
        std::array<char, 16> usual{};
        socklen_t size = usual.size();
        getsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, usual.data(), &size);
        if (!std::string_view(usual.data(), size).starts_with("bbr")) return false;
        method = "reno";  // The one other method that every user may choose.
    }
    if (setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, method.data(), method.size()) != 0 && wish.value != "auto") {
        fail(Err::other, "{}={} is refused; `sysctl net.ipv4.tcp_allowed_congestion_control` lists the choices",
             wish.variable(), wish.value);
    }
    return true;
}

std::optional<IpAddress> IpAddress::parse(std::string_view numeric) {
    const std::string terminated(numeric);
    if (in_addr ipv4{}; inet_pton(AF_INET, terminated.c_str(), &ipv4) == 1) return from_ipv4(ipv4);
    if (IpAddress ipv6; inet_pton(AF_INET6, terminated.c_str(), ipv6.bytes.data()) == 1) return ipv6;
    return std::nullopt;
}

std::optional<IpAddress> IpAddress::in(const sockaddr* socket_address) {
    if (socket_address == nullptr) return std::nullopt;
    if (socket_address->sa_family == AF_INET) return from_ipv4(load<sockaddr_in>(socket_address).sin_addr);
    if (socket_address->sa_family != AF_INET6) return std::nullopt;
    const in6_addr ipv6 = load<sockaddr_in6>(socket_address).sin6_addr;
    return IN6_IS_ADDR_LINKLOCAL(&ipv6) ? std::nullopt : std::optional(std::bit_cast<IpAddress>(ipv6));
}

std::string IpAddress::numeric() const {
    std::array<char, INET6_ADDRSTRLEN> digits{};
    return inet_ntop(is_ipv4() ? AF_INET : AF_INET6, &bytes[is_ipv4() ? ipv4_offset : 0], digits.data(), digits.size());
}

std::string IpAddress::with_port(std::uint16_t port) const {
    return is_ipv4() ? text("{}:{}", numeric(), port) : text("[{}]:{}", numeric(), port);
}

bool IpAddress::is_ipv4() const { return common_prefix(*this, from_ipv4({})) >= 96; }

bool IpAddress::is_loopback() const {
    return is_ipv4() ? bytes[ipv4_offset] == 127 : *this == std::bit_cast<IpAddress>(in6addr_loopback);
}

std::vector<IpAddress> own_addresses() {
    std::vector<IpAddress> addresses;
    std::string present;
    const Parameter& choice = choice_for_tcp();
    for (const Interface& interface : interfaces()) {
        if (allowed({&interface, 1}, choice)) addresses.push_back(interface.address);
        present += text("{}{} ({})", present.empty() ? "" : ", ", interface.name, interface.address.numeric());
    }
    if (present.empty()) fail(Err::other, "this machine has no network interface that is up, not even loopback");
    if (addresses.empty()) {
        fail(Err::other, "{}={} allows none of this machine's interfaces: {}",
             is_open_mpis(choice) ? choice.origin : choice.variable(), choice.value, present);
    }
    std::ranges::stable_sort(addresses, {}, &IpAddress::is_loopback);
    addresses.resize(std::min(addresses.size(), most_addresses));
    return addresses;
}

bool is_allowed_card(std::span<const std::string> names, std::optional<IpAddress> address) {
    std::vector<Interface> aliases;
    aliases.reserve(names.size());
    for (const std::string& name : names) aliases.push_back({name, address.value_or(IpAddress{}), 0});
    for (const Interface& interface : interfaces()) {
        if (address ? interface.address == *address : std::ranges::count(names, interface.name) > 0)
            aliases.push_back(interface);
    }
    return allowed(aliases, parameter("interfaces"));
}

bool is_on_subnet_of(IpAddress own, IpAddress other) {
    return std::ranges::any_of(interfaces(), [&](const Interface& interface) {
        return interface.address == own && common_prefix(own, other) >= interface.prefix;
    });
}

std::vector<IpAddress> in_order_of_promise(std::vector<IpAddress> addresses, bool same_machine) {
    // With nothing else on offer, loopback may yet work: a container can have its own host name but our network.
    if (!same_machine && !std::ranges::all_of(addresses, &IpAddress::is_loopback))
        std::erase_if(addresses, [](const IpAddress& address) { return address.is_loopback(); });
    std::ranges::stable_sort(addresses, {}, [&](const IpAddress& address) {
        if (same_machine) return address.is_loopback() ? 0 : 1;
        int doubt = 1;
        for (const Interface& own : interfaces()) {
            if (own.address == address) return 2;  // Every machine has the same docker0.
            if (common_prefix(own.address, address) >= own.prefix) doubt = 0;
        }
        return doubt;
    });
    return addresses;
}

std::uint64_t this_machine() {
    std::optional<std::uint64_t>& known = process.network->machine;
    if (known) return *known;
    struct stat network{};
    stat("/proc/self/ns/net", &network);
    return known.emplace(mix(mix(kernel_id(), network.st_ino), fingerprint_of(host_name())));
}

void forget_this_machine() { *process.network = {}; }

ListeningSocket listen_on_ip() {
    for (const IpAddress any : {IpAddress{}, from_ipv4({})}) {  // IPv6 may be switched off.
        SocketAddress address(any, 0);
        Descriptor listener(socket(address.family(), SOCK_STREAM | socket_flags, 0));
        if (!listener) continue;
        choose_congestion_control(*listener);
        if (!any.is_ipv4()) set_option(*listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
        if (bind(*listener, address.get(), address.size) == 0 && listen(*listener, SOMAXCONN) == 0 &&
            getsockname(*listener, address.get(), &address.size) == 0) {
            return {std::move(listener), address.port()};
        }
    }
    fail_system("listen for TCP connections");
}

Descriptor accept_from(int listener) { return Descriptor(accept4(listener, nullptr, nullptr, socket_flags)); }

Descriptor start_connecting(IpAddress address, std::uint16_t port) {
    SocketAddress target(address, port);
    Descriptor connection(socket(target.family(), SOCK_STREAM | socket_flags, 0));
    if (!connection && (errno == EMFILE || errno == ENFILE)) fail_system("open a socket");
    if (!connection) return {};
    choose_congestion_control(*connection);
    if (connect(*connection, target.get(), target.size) != 0 && errno != EINPROGRESS) return {};
    return connection;
}

int pending_error(int socket) {
    int error = 0;
    socklen_t size = sizeof error;
    return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

std::optional<std::string> far_end_of(int socket) {
    SocketAddress address({}, 0);
    if (getpeername(socket, address.get(), &address.size) != 0) return std::nullopt;
    return IpAddress::in(address.get()).value_or(IpAddress{}).with_port(address.port());
}

Descriptor connect_to_any(std::span<const IpAddress> addresses, std::uint16_t port, Nanoseconds deadline,
                          const WaitForDescriptors& wait, std::string& tried) {
    for (; !addresses.empty(); addresses = addresses.subspan(1)) {
        Descriptor connection = start_connecting(addresses.front(), port);
        int error = errno;
        if (connection) {
            pollfd writable{.fd = *connection, .events = POLLOUT, .revents = 0};
            const Nanoseconds time = now();
            const bool settled = wait({&writable, 1}, time + (deadline - time) / std::ssize(addresses));
            error = settled ? pending_error(*connection) : ETIMEDOUT;
            if (error == 0) return connection;
        }
        tried += text("{}{} ({})", tried.empty() ? "" : ", ", addresses.front().with_port(port), explain_errno(error));
    }
    return {};
}

void tune_connection(int socket) {
    // Not TCP_USER_TIMEOUT, which also gives up on a peer that is well but too busy to read.
    const std::int64_t seconds = parameter("link_timeout").number / second;
    gather_short_writes(socket, false);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, std::max<std::int64_t>(seconds / 2, 1));
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, std::max<std::int64_t>(seconds / 8, 1));
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 4);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

bool gone_unanswered(int socket, Nanoseconds duration) {
    tcp_info info{};
    socklen_t size = sizeof info;
    if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return false;
    // A single probe may have left a moment ago.
    const bool asking = info.tcpi_retransmits > 0 || info.tcpi_probes > 1;
    return asking && std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv) * millisecond >= duration;
}

void gather_short_writes(int socket, bool on) { set_option(socket, IPPROTO_TCP, TCP_NODELAY, on ? 0 : 1); }

bool takes_at_once(int socket, Count bytes) {
    std::array<std::uint32_t, SK_MEMINFO_VARS> memory{};
    socklen_t size = sizeof memory;
    getsockopt(socket, SOL_SOCKET, SO_MEMINFO, memory.data(), &size);
    // The kernel also counts its own records of the packets.
    return Count{memory[SK_MEMINFO_SNDBUF]} - memory[SK_MEMINFO_WMEM_QUEUED] >= bytes + bytes / 4;
}

// Given an even value, Linux goes back to delaying acknowledgements afterwards.
void acknowledge_now(int socket) { set_option(socket, IPPROTO_TCP, TCP_QUICKACK, 2); }

}  // namespace chorus
