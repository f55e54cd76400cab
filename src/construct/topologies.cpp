#include "construct/topologies.hpp"

#include "base/encoding.hpp"
#include "coll/relay.hpp"
#include "coll/sparse_exchange.hpp"
#include "construct/communicators.hpp"
#include "construct/reordering.hpp"

namespace chorus {
namespace {

Ref<Comm> child_with_ranks(Comm& parent, const RangeList& ranks) {
    // The parent's own group knows its layout already.
    return child_of(parent, ranks == RangeList(0, parent.size()) ? parent.group : parent.group->select(ranks));
}

template <class Shape>
Ref<Comm> with_shape(Comm& parent, const RangeList& ranks, Shape shape) {
    Ref<Comm> comm = child_with_ranks(parent, ranks);
    if (!comm) return comm;
    comm->topology = std::make_shared<Topology>(std::move(shape), comm->rank());
    plan_relay(*comm);
    return comm;
}

/// The edges of one vertex of a distributed graph.
struct Vertex {
    Adjacency sources;
    Adjacency destinations;
    bool weighted = false;

    auto fields() {
        return std::tie(sources.ranks, sources.weights, destinations.ranks, destinations.weights, weighted);
    }
};

/// Gives this rank's vertex to the process that takes over the rank, and returns the one that comes in its place.
Vertex hand_over(Comm& parent, Vertex vertex, Rank successor) {
    const std::string leaving = encoded(std::move(vertex));
    const std::vector<std::byte> come = sparse_exchange(parent, {{successor, bytes_of_all(leaving)}}).begin()->second;
    return decoded<Vertex>({reinterpret_cast<const char*>(come.data()), come.size()});
}

Ref<Comm> with_vertex(Comm& parent, Vertex vertex, bool reorder) {
    const RangeList unchanged(0, parent.size());
    const RangeList order = agree_to_reorder(parent, reorder, vertex.destinations.degree())
                                ? order_for_graph(parent, vertex.destinations)
                                : unchanged;
    if (order != unchanged) vertex = hand_over(parent, std::move(vertex), order[parent.rank()]);
    Ref<Comm> comm = child_with_ranks(parent, order);
    comm->topology =
        std::make_shared<Topology>(std::move(vertex.sources), std::move(vertex.destinations), vertex.weighted);
    plan_relay(*comm);
    return comm;
}

}  // namespace

Ref<Comm> create_grid(Comm& parent, Grid grid, int size, bool reorder) {
    const RangeList order =
        agree_to_reorder(parent, reorder, grid) ? order_for_grid(parent, grid, size) : RangeList(0, size);
    Ref<Comm> comm = with_shape(parent, order, std::move(grid));
    if (comm && comm->rank() != parent.rank()) comm->topology->former_rank = parent.rank();
    return comm;
}

Ref<Comm> create_subgrid(Comm& parent, const std::vector<bool>& kept_dimensions) {
    const Grid& grid = parent.topology->grid;
    Grid subgrid;
    RangeList offsets(0, 1);  // From the subgrid's first rank.
    Rank first = parent.rank();
    for (int d = grid.dimension_count() - 1, stride = 1; d >= 0; stride *= grid.dimensions[d--]) {
        if (!kept_dimensions[d]) continue;
        subgrid.dimensions.insert(subgrid.dimensions.begin(), grid.dimensions[d]);
        subgrid.periodic.insert(subgrid.periodic.begin(), grid.periodic[d]);
        first -= first / stride % grid.dimensions[d] * stride;
        const RangeList layer = std::exchange(offsets, {});
        for (int place = 0; place < grid.dimensions[d]; ++place) {
            for (const RangeList::Range& range : layer.ranges())
                offsets.append(range.first + place * stride, range.count, range.stride);
        }
    }
    await_members(parent);
    return with_shape(parent, RangeList(first, parent.size() - first).select(offsets), std::move(subgrid));
}

Ref<Comm> create_graph(Comm& parent, Graph graph) {
    const RangeList ranks(0, static_cast<int>(graph.index.size()));
    await_members(parent);
    return with_shape(parent, ranks, std::move(graph));
}

Ref<Comm> create_distributed_graph(Comm& parent, Adjacency sources, Adjacency destinations, bool weighted,
                                   bool reorder) {
    return with_vertex(parent, {std::move(sources), std::move(destinations), weighted}, reorder);
}

Ref<Comm> create_distributed_graph(Comm& parent, std::span<const Edge> edges, bool weighted, bool reorder) {
    std::map<Rank, std::vector<Edge>> lists;
    for (const Edge& edge : edges) {
        lists[edge.source].push_back(edge);
        if (edge.destination != edge.source) lists[edge.destination].push_back(edge);
    }
    std::map<Rank, Buffer> outgoing;
    for (const auto& [rank, list] : lists) outgoing[rank] = bytes_of_all(list);

    Vertex vertex{.weighted = weighted};
    const auto add = [&](Adjacency& adjacency, Rank neighbor, int weight) {
        adjacency.ranks.push_back(neighbor);
        if (weighted) adjacency.weights.push_back(weight);
    };
    for (const auto& [teller, list] : sparse_exchange(parent, outgoing)) {
        for (std::size_t at = 0; at < list.size(); at += sizeof(Edge)) {
            const auto edge = load<Edge>(&list[at]);
            if (edge.destination == parent.rank()) add(vertex.sources, edge.source, edge.weight);
            if (edge.source == parent.rank()) add(vertex.destinations, edge.destination, edge.weight);
        }
    }
    return with_vertex(parent, std::move(vertex), reorder);
}

}  // namespace chorus
