// Finding out, once for a topology, which of a node's ranks have blocks for which other nodes.
#include <set>

#include "coll/algorithms/steps.hpp"
#include "coll/combine.hpp"
#include "coll/relay.hpp"

namespace chorus {
namespace {

using EdgesByNode = std::map<int, std::vector<int>>;

/// Only ranks of this job can be named to another process.
EdgesByNode edges_that_leave(const Comm& comm) {
    const NodeLayout& layout = comm.group->layout();
    const std::vector<Rank>& destinations = comm.topology->destinations.ranks;
    EdgesByNode edges;
    for (int edge = 0; edge < std::ssize(destinations); ++edge) {
        const Rank to = destinations[edge];
        if (to == proc_null || comm.worker.peers.is_guest((*comm.group)[to])) continue;
        if (const int node = layout.node_of(to); node != layout.own_node) edges[node].push_back(edge);
    }
    for (auto& [node, list] : edges) std::ranges::stable_sort(list, {}, [&](int edge) { return destinations[edge]; });
    return edges;
}

/// Every local rank's list, each filled up with `undefined` to the length of `own`.
std::vector<int> lists_on_node(Comm& comm, const std::vector<int>& own) {
    const Ref<Comm>& local = Selection::of(comm).nodes().local;
    std::vector<int> all(own.size() * local->size());
    const Buffer list = bytes_of_all(own);
    run_blocking(comm, [&](const Collective& coll) {
        return coll::step(coll, local, coll::allgather, {.bytes = list.size()}, list,
                          Blocks(bytes_of_all(all), list.size()));
    });
    return all;
}

}  // namespace

void plan_relay(Comm& comm) {
    const Topology& topology = *comm.topology;
    const Count worthwhile = parameter("coll_relay_degree").number;
    if (comm.group->shares_memory() || comm.group->layout().most_ranks == 1) return;
    if (comm.worker.job.fault_tolerant) return;  // An agent would wait for a dead rank's blocks.
    if (topology.kind == TopologyKind::cart && topology.destinations.degree() < worthwhile) return;

    comm.worker.service<Relay>();
    EdgesByNode leaving = edges_that_leave(comm);
    std::set<Rank> far_ranks;
    std::vector<int> nodes;
    for (const auto& [node, edges] : leaving) {
        nodes.push_back(node);
        for (const int edge : edges) far_ranks.insert(topology.destinations.ranks[edge]);
    }
    const Count most = combine_number(comm, OpKind::max, std::ssize(far_ranks));
    if (most < worthwhile) return;

    const NodeLayout& layout = comm.group->layout();
    nodes.resize(std::min<Count>(most, layout.node_count()), undefined);
    const std::vector<int> all = lists_on_node(comm, nodes);
    std::map<int, std::vector<int>> contributors;
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (leaving.contains(all[i])) contributors[all[i]].push_back(static_cast<int>(i / nodes.size()));
    }

    const auto plan = std::make_shared<RelayPlan>(comm.worker);
    std::vector<bool> relayed(topology.destinations.degree());
    for (auto& [node, edges] : leaving) {
        const std::vector<int>& places = contributors[node];
        if (places.size() == 1 && edges.size() == 1) continue;
        for (const int edge : edges) relayed[edge] = true;
        const Rank agent = layout.ranks_here[places[node % places.size()]];
        plan->routes.push_back({node, agent, static_cast<int>(places.size()), std::move(edges)});
    }
    for (int edge = 0; edge < std::ssize(relayed); ++edge) {
        if (!relayed[edge]) plan->other_edges.push_back(edge);
    }
    topology.relay_plan = plan;
}

}  // namespace chorus
