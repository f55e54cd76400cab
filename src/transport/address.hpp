// A process's address: who it is, where it runs and how it can be reached.
#pragma once

#include <tuple>

#include "runtime/job.hpp"
#include "transport/link.hpp"
#include "transport/tcp/sockets.hpp"

namespace chorus {

using Secret = std::array<std::uint64_t, 2>;

struct Address {
    ProcessId identity{};
    std::uint64_t machine = 0;
    std::uint64_t node = 0;
    Secret secret{};
    std::string host;

    std::string local_name;  ///< Of its Unix socket, if it has one.
    std::uint16_t port = 0;
    std::vector<IpAddress> addresses;
    std::string fabric;  ///< The libfabric provider, if it has an endpoint.
    std::string fabric_address;
    std::string why_no_fabric;                ///< Only if it has RDMA hardware, and wanted to use that.
    std::uint16_t agreement_port = 0;         ///< See Agreement. It is open only while the job starts.
    std::uint64_t oversubscribed_kernel = 0;  ///< As in its JobPage.

    auto fields() {
        return std::tie(identity.job, identity.rank, machine, node, secret[0], secret[1], host, local_name, port,
                        addresses, fabric, fabric_address, why_no_fabric, agreement_port, oversubscribed_kernel);
    }

    [[nodiscard]] std::string encoded() const;

    /// Fails if `bytes` are not an address of this release.
    static Address decode(std::string_view bytes);

    /// For messages of a process in `own_job`: "rank 3 on node7".
    [[nodiscard]] std::string label(const Job& own_job) const;
};

/// SipHash-2-4: only a holder of `secret` can compute it.
std::uint64_t keyed_hash(const Secret& secret, std::span<const std::byte> message);

/// A lost peer is reported only after this. If it has died, its launcher can tell how, and will end the job meanwhile.
/// In a fault-tolerant job it sends the news instead, for which it may first have to give up on a silent host.
Nanoseconds time_for_launcher(const Job& job);

/// Says, if the `log` parameter asks, that a connection to `peer` has opened.
void log_connection(const Job& own_job, const Address& peer, std::string_view how);

}  // namespace chorus
