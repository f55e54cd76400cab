// A process's card: who it is, where it runs and how it can be reached.
#pragma once

#include "boot/job.hpp"
#include "transport/tcp/sockets.hpp"
#include "transport/transport.hpp"

namespace chorus {

using Secret = std::array<std::uint64_t, 2>;

struct Card {
    ProcessId identity{};
    std::uint64_t machine = 0;
    std::uint64_t island = 0;
    Secret secret{};
    std::string host;

    std::string local_name;  ///< Of its Unix socket, if it has one.
    std::uint16_t port = 0;
    std::vector<IpAddress> addresses;
    std::string fabric;  ///< The libfabric provider, if it has an endpoint.
    std::string fabric_address;

    [[nodiscard]] std::string encoded() const;

    /// Fails if `bytes` are not a card of this release.
    static Card decode(std::string_view bytes);

    /// For messages: "rank 3 on node7".
    [[nodiscard]] std::string label() const;
};

/// The engine's table of peers, as a network sees it.
struct Directory {
    Card (*card_of)(PeerId);

    /// Sees to it that the process has its link, if it is one that can exist.
    void (*expect)(ProcessId);
};

/// SipHash-2-4: only a holder of `secret` can compute it.
std::uint64_t keyed_hash(const Secret& secret, std::span<const std::byte> message);

/// A lost peer is reported only after this. If it has died, its launcher can tell how, and will end the job meanwhile.
inline constexpr Nanoseconds time_for_launcher = 750 * millisecond;

/// Says, if the `log` parameter asks, that a connection to `peer` has opened.
void log_connection(const Card& peer, std::string_view how);

}  // namespace chorus
