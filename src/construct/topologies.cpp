#include "construct/topologies.hpp"

#include "coll/relay.hpp"
#include "coll/sparse_exchange.hpp"
#include "construct/communicators.hpp"

namespace chorus {
namespace {

template <class Shape>
Ref<Comm> with_shape(Comm& parent, const RangeList& ranks, Shape shape) {
    await_members(parent);
    // The parent's own group knows its layout already.
    Ref<Comm> comm =
        child_of(parent, ranks == RangeList(0, parent.size()) ? parent.group : parent.group->select(ranks));
    if (!comm) return comm;
    comm->topology = std::make_shared<Topology>(std::move(shape), comm->rank());
    plan_relay(*comm);
    return comm;
}

Ref<Comm> with_neighbors(Comm& parent, Adjacency sources, Adjacency destinations, bool weighted) {
    Ref<Comm> comm = child_of(parent, parent.group);
    comm->topology = std::make_shared<Topology>(std::move(sources), std::move(destinations), weighted);
    plan_relay(*comm);
    return comm;
}

}  // namespace

Ref<Comm> create_grid(Comm& parent, Grid grid, int size) { return with_shape(parent, {0, size}, std::move(grid)); }

Ref<Comm> create_subgrid(Comm& parent, const std::vector<bool>& kept_dimensions) {
    const Grid& grid = parent.topology->grid;
    Grid subgrid;
    std::vector<Rank> ranks{parent.rank()};
    const std::vector<int> own = grid.coordinates_of(parent.rank());
    for (int d = 0; d < grid.dimension_count(); ++d) {
        if (!kept_dimensions[d]) continue;
        subgrid.dimensions.push_back(grid.dimensions[d]);
        subgrid.periodic.push_back(grid.periodic[d]);
        for (const Rank rank : std::exchange(ranks, {})) {
            for (int place = 0; place < grid.dimensions[d]; ++place)
                ranks.push_back(grid.shifted(rank, d, place - own[d]));
        }
    }
    return with_shape(parent, RangeList(ranks), std::move(subgrid));
}

Ref<Comm> create_graph(Comm& parent, Graph graph) {
    const RangeList ranks(0, static_cast<int>(graph.index.size()));
    return with_shape(parent, ranks, std::move(graph));
}

Ref<Comm> create_distributed_graph(Comm& parent, Adjacency sources, Adjacency destinations, bool weighted) {
    await_members(parent);
    return with_neighbors(parent, std::move(sources), std::move(destinations), weighted);
}

Ref<Comm> create_distributed_graph(Comm& parent, std::span<const Edge> edges, bool weighted) {
    std::map<Rank, std::vector<Edge>> lists;
    for (const Edge& edge : edges) {
        lists[edge.source].push_back(edge);
        if (edge.destination != edge.source) lists[edge.destination].push_back(edge);
    }
    std::map<Rank, Buffer> outgoing;
    for (const auto& [rank, list] : lists) outgoing[rank] = bytes_of_all(list);

    Adjacency sources;
    Adjacency destinations;
    const auto add = [&](Adjacency& adjacency, Rank neighbor, int weight) {
        adjacency.ranks.push_back(neighbor);
        if (weighted) adjacency.weights.push_back(weight);
    };
    for (const auto& [teller, list] : sparse_exchange(parent, outgoing)) {
        for (std::size_t at = 0; at < list.size(); at += sizeof(Edge)) {
            const auto edge = load<Edge>(&list[at]);
            if (edge.destination == parent.rank()) add(sources, edge.source, edge.weight);
            if (edge.source == parent.rank()) add(destinations, edge.destination, edge.weight);
        }
    }
    return with_neighbors(parent, std::move(sources), std::move(destinations), weighted);
}

}  // namespace chorus
