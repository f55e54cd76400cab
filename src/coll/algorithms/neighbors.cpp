// The neighbourhood collectives. All five are one exchange; in the allgathers every block to send is the same.
#include "coll/operations.hpp"

namespace chorus::coll {
namespace {

/// Everything at once: one step, with a message for each edge. Order pairs the k-th edge to a rank with the k-th from
/// it.
[[gnu::flatten]] Task neighbor_linear(Collective coll, Blocks send, Blocks receive) {
    const Topology& topology = *coll.comm().topology;
    for (int edge = 0; edge < topology.destinations.degree(); ++edge)
        coll.post_send(send[edge], topology.destinations.ranks[edge]);
    // In a grid, what goes downwards arrives from above. That matters where one rank is the neighbour on both sides.
    const int opposite = topology.kind == TopologyKind::cart ? 1 : 0;
    for (int edge = 0; edge < topology.sources.degree(); ++edge)
        coll.post_receive_up_to(receive[edge ^ opposite], topology.sources.ranks[edge ^ opposite]);
    return {};
}

constexpr Catalog<Blocks, Blocks> neighbor_catalog(std::string_view name) {
    return {name, no_common_size, {{"linear", Provider::general, neighbor_linear}}};
}

}  // namespace

constinit const Catalog<Blocks, Blocks> neighbor_allgather = neighbor_catalog("neighbor_allgather");
constinit const Catalog<Blocks, Blocks> neighbor_allgatherv = neighbor_catalog("neighbor_allgatherv");
constinit const Catalog<Blocks, Blocks> neighbor_alltoall = neighbor_catalog("neighbor_alltoall");
constinit const Catalog<Blocks, Blocks> neighbor_alltoallv = neighbor_catalog("neighbor_alltoallv");
constinit const Catalog<Blocks, Blocks> neighbor_alltoallw = neighbor_catalog("neighbor_alltoallw");

}  // namespace chorus::coll
