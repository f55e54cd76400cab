// The neighbourhood collectives. All five are one exchange; in the allgathers every block to send is the same.
#include "coll/operations.hpp"
#include "coll/relay.hpp"

namespace chorus::coll {
namespace {

/// Order pairs the k-th edge to a rank with the k-th from it.
void post_receives(const Collective& coll, const Blocks& receive) {
    const Topology& topology = *coll.comm().topology;
    // In a grid, what goes downwards arrives from above. That matters where one rank is the neighbour on both sides.
    const int opposite = topology.kind == TopologyKind::cart ? 1 : 0;
    for (int edge = 0, edges = topology.sources.degree(); edge < edges; ++edge)
        coll.post_receive_up_to(receive[edge ^ opposite], topology.sources.ranks[edge ^ opposite]);
}

/// Everything at once: one step, with a message for each edge.
[[gnu::flatten]] Task neighbor_linear(Collective coll, Blocks send, Blocks receive) {
    int edge = 0;
    for (const Rank to : coll.comm().topology->destinations.ranks) coll.post_send(send[edge++], to);
    post_receives(coll, receive);
    return {};
}

/// The same, but short blocks cross the network as one message for each ordered pair of nodes.
Task neighbor_by_node(Collective whole, Blocks send, Blocks receive) {
    const Collective coll = whole.apart_from_other_runs();
    const Topology& topology = *coll.comm().topology;
    Relay& relay = coll.worker().service<Relay>();
    for (const RelayPlan::Route& route : topology.relay_plan->routes) relay.send(coll, route, send);
    for (const int edge : topology.relay_plan->other_edges)
        coll.post_send(send[edge], topology.destinations.ranks[edge]);
    post_receives(coll, receive);
    return {};
}

constexpr Catalog<Blocks, Blocks> neighbor_catalog(std::string_view name) {
    return {name,
            no_common_size,
            {{"hierarchical", Provider::hierarchical, neighbor_by_node, {.needs_relay_plan = true}},
             {"linear", Provider::general, neighbor_linear}}};
}

}  // namespace

constinit const Catalog<Blocks, Blocks> neighbor_allgather = neighbor_catalog("neighbor_allgather");
constinit const Catalog<Blocks, Blocks> neighbor_allgatherv = neighbor_catalog("neighbor_allgatherv");
constinit const Catalog<Blocks, Blocks> neighbor_alltoall = neighbor_catalog("neighbor_alltoall");
constinit const Catalog<Blocks, Blocks> neighbor_alltoallv = neighbor_catalog("neighbor_alltoallv");
constinit const Catalog<Blocks, Blocks> neighbor_alltoallw = neighbor_catalog("neighbor_alltoallw");

}  // namespace chorus::coll
