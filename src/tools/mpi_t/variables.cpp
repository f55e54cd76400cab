#include "tools/mpi_t/variables.hpp"

#include <set>

#include "engine/protocol/receive.hpp"
#include "engine/protocol/send.hpp"
#include "tools/mpi_t/state.hpp"

namespace chorus::tools {
namespace {

template <Route route>
Count bytes_sent() {
    return mpi_t().sent.bytes[static_cast<int>(route)];
}

template <Route route>
Count bytes_received() {
    return mpi_t().received.bytes[static_cast<int>(route)];
}

/// A tool may read a level before MPI has started.
std::span<Worker* const> workers() {
    return process.worker != nullptr ? process.worker->with_sides() : std::span<Worker* const>();
}

template <Count (*read)(const Worker&)>
Count of_workers() {
    Count total = 0;
    for (const Worker* worker : workers()) total += read(*worker);
    return total;
}

template <Route route>
Count connections() {
    std::set<PeerId> peers;
    for (const Worker* worker : workers()) {
        for (const auto& [id, endpoint] : worker->endpoints.all()) {
            if (id != worker->job.rank && worker->peers.route_to(id) == route && !endpoint.link->dormant())
                peers.insert(id);
        }
    }
    return std::ssize(peers);
}

Count posted_receives(const Worker& worker) {
    Count total = 0;
    worker.posted.for_each([&](const Receive& /*receive*/) { ++total; });
    return total;
}

Count unexpected_messages(const Worker& worker) {
    Count total = 0;
    worker.unexpected.for_each([&](const Unexpected& /*message*/) { ++total; });
    return total;
}

Count unexpected_bytes(const Worker& worker) {
    Count total = 0;
    worker.unexpected.for_each([&](const Unexpected& message) { total += message.rendezvous ? 0 : message.size; });
    return total;
}

Count sends_in_rendezvous(const Worker& worker) { return std::ssize(worker.sends.all()); }

using enum PerformanceVariable::Class;

// clang-format off
constexpr PerformanceVariable variables[] = {
    {"posted_receives", "messages", level, of_workers<posted_receives>, "Receives that no message has matched yet."},
    {"unexpected_messages", "messages", level, of_workers<unexpected_messages>, "Messages that no receive has matched yet."},
    {"unexpected_bytes", "messages", level, of_workers<unexpected_bytes>, "How much of their data this process holds."},
    {"sends_on_offer", "messages", level, of_workers<sends_in_rendezvous>, "Sends that wait to hear from their receivers."},
    {"messages_sent", "messages", counter, [] { return mpi_t().sent.messages; }, "Messages sent, with those inside collectives."},
    {"messages_received", "messages", counter, [] { return mpi_t().received.messages; }, "Messages that have arrived, with those inside collectives."},
    {"shm_bytes_sent", "network", aggregate, bytes_sent<Route::shm>, "Bytes of messages sent through shared memory."},
    {"tcp_bytes_sent", "network", aggregate, bytes_sent<Route::tcp>, "Bytes of messages sent over TCP."},
    {"ofi_bytes_sent", "network", aggregate, bytes_sent<Route::ofi>, "Bytes of messages sent with libfabric."},
    {"shm_bytes_received", "network", aggregate, bytes_received<Route::shm>, "Bytes of messages received through shared memory."},
    {"tcp_bytes_received", "network", aggregate, bytes_received<Route::tcp>, "Bytes of messages received over TCP."},
    {"ofi_bytes_received", "network", aggregate, bytes_received<Route::ofi>, "Bytes of messages received with libfabric."},
    {"shm_connections", "network", level, connections<Route::shm>, "Other processes that this one has a way to through shared memory."},
    {"tcp_connections", "network", level, connections<Route::tcp>, "Other processes that this one has a way to over TCP."},
    {"ofi_connections", "network", level, connections<Route::ofi>, "Other processes that this one has a way to with libfabric."},
};
// clang-format on

}  // namespace

std::span<const PerformanceVariable> performance_variables() { return variables; }

void count_traffic(const EngineEvent& event) {
    if (event.kind != EventKind::message_sent && event.kind != EventKind::message_arrived) return;
    MessageCounts& traffic = event.kind == EventKind::message_sent ? mpi_t().sent : mpi_t().received;
    ++traffic.messages;
    traffic.bytes[static_cast<int>(process.worker->peers.route_to(event.peer))] += event.bytes;
}

}  // namespace chorus::tools
