#include "construct/topologies.hpp"

#include <numeric>

#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "construct/communicators.hpp"

namespace chorus {
namespace {

template <class Shape>
Ref<Comm> with_shape(Comm& parent, std::span<const Rank> ranks, Shape shape) {
    await_members(parent);
    Ref<Comm> comm = child_of(parent, parent.group->select(ranks));
    if (comm) comm->topology = std::make_shared<Topology>(std::move(shape), comm->rank());
    return comm;
}

std::vector<Rank> first_ranks(std::size_t count) {
    std::vector<Rank> ranks(count);
    std::iota(ranks.begin(), ranks.end(), 0);
    return ranks;
}

using EdgeLists = std::vector<std::vector<Edge>>;

std::vector<Buffer> buffers_of(const EdgeLists& lists) {
    std::vector<Buffer> buffers;
    for (const std::vector<Edge>& list : lists) buffers.push_back(bytes_of_all(list));
    return buffers;
}

/// Sends each rank its list, and returns the list from each.
EdgeLists swap_lists(Comm& comm, const EdgeLists& outgoing) {
    std::vector<Count> sent(comm.size());
    std::vector<Count> expected(comm.size());
    std::ranges::transform(outgoing, sent.begin(), std::ranges::ssize);
    constexpr Count each = sizeof(Count);
    run_blocking(comm, coll::alltoall, {.bytes = each}, Blocks(bytes_of_all(sent), each),
                 Blocks(bytes_of_all(expected), each));
    EdgeLists incoming(expected.begin(), expected.end());
    run_blocking(comm, coll::alltoallv, {}, Blocks(buffers_of(outgoing).data()), Blocks(buffers_of(incoming).data()));
    return incoming;
}

}  // namespace

Ref<Comm> create_grid(Comm& parent, Grid grid, int size) {
    return with_shape(parent, first_ranks(size), std::move(grid));
}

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
    return with_shape(parent, ranks, std::move(subgrid));
}

Ref<Comm> create_graph(Comm& parent, Graph graph) {
    const std::vector<Rank> ranks = first_ranks(graph.index.size());
    return with_shape(parent, ranks, std::move(graph));
}

Ref<Comm> create_distributed_graph(Comm& parent, Adjacency sources, Adjacency destinations, bool weighted) {
    await_members(parent);
    Ref<Comm> comm = child_of(parent, parent.group);
    comm->topology = std::make_shared<Topology>(std::move(sources), std::move(destinations), weighted);
    return comm;
}

Ref<Comm> create_distributed_graph(Comm& parent, std::span<const Edge> edges, bool weighted) {
    EdgeLists outgoing(parent.size());
    for (const Edge& edge : edges) {
        outgoing[edge.source].push_back(edge);
        if (edge.destination != edge.source) outgoing[edge.destination].push_back(edge);
    }
    Adjacency sources;
    Adjacency destinations;
    const auto add = [&](Adjacency& adjacency, Rank neighbor, int weight) {
        adjacency.ranks.push_back(neighbor);
        if (weighted) adjacency.weights.push_back(weight);
    };
    for (const std::vector<Edge>& list : swap_lists(parent, outgoing)) {
        for (const Edge& edge : list) {
            if (edge.destination == parent.rank()) add(sources, edge.source, edge.weight);
            if (edge.source == parent.rank()) add(destinations, edge.destination, edge.weight);
        }
    }
    return create_distributed_graph(parent, std::move(sources), std::move(destinations), weighted);
}

}  // namespace chorus
