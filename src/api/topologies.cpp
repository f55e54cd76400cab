// Process topologies.
#include "construct/topologies.hpp"

#include "api/entry.hpp"
#include "construct/reordering.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"

namespace chorus::api {
namespace {

const Topology& topology_of(const Comm& comm, TopologyKind kind) {
    if (!comm.topology || comm.topology->kind != kind) {
        fail(Err::topology, "comm has {}, but this call needs {}",
             comm.topology ? name_of(comm.topology->kind) : "no topology", name_of(kind));
    }
    return *comm.topology;
}

/// Writes as many as there is room for.
void write(const auto& values, Span<int> room) {
    std::copy_n(values.begin(), std::min(values.size(), room.size()), room.begin());
}

/// The ranks in an array still have the binary interface's values, not the core's.
Rank rank_at(Span<const int> ranks, int index, int size, std::string_view among) {
    return checked_rank(Abi::to_core<RankFamily>(ranks[index]), ranks.name_of(index), size, among);
}

/// The parameter `reorder`, or the hint that overrides it for one graph.
std::string reorder_setting(const Hints& hints = {}) {
    Parameter setting = parameter("reorder");
    if (const auto hint = hints.get("chorus_reorder")) {
        try {
            setting.set(*hint, "the hint chorus_reorder");
        } catch (const Error& error) {
            fail(Err::info_value, "{}", error.what());
        }
    }
    return setting.value;
}

void topo_test(const Comm& comm, Out<TopologyKind> kind) {
    if (comm.topology) {
        kind.set(comm.topology->kind);
    } else {
        kind.set(undefined);
    }
}

// Grids.

void dims_create(int nodes, int dimensions, Span<int> sizes) {
    if (nodes < 1) fail(Err::arg, "nnodes is {}, but must be at least 1", nodes);
    int rest = nodes;
    for (int d = 0; d < dimensions; ++d) {
        if (not_negative(sizes[d], sizes.name_of(d), Err::dims) == 0) continue;
        if (rest % sizes[d] != 0)
            fail(Err::dims, "nnodes is {}, which the given dims, up to dims[{}] = {}, do not divide", nodes, d,
                 sizes[d]);
        rest /= sizes[d];
    }
    const auto open = static_cast<int>(std::ranges::count(sizes, 0));
    if (open == 0 && rest != 1)
        fail(Err::dims, "nnodes is {}, but dims multiplies to {} and leaves nothing to choose", nodes, nodes / rest);
    for (const int factor : balanced_factors(rest, open)) *std::ranges::find(sizes, 0) = factor;
}

int grid_size(const Comm& comm, Span<const int> sizes) {
    require_intra(comm, "comm");
    Count size = 1;
    for (int d = 0; d < sizes.count(); ++d) {
        if (sizes[d] < 1) fail(Err::dims, "dims[{}] is {}, but must be at least 1", d, sizes[d]);
        size *= sizes[d];
        if (size > comm.size())
            fail(Err::arg, "dims multiplies to {} or more, but {} has {} ranks", size, comm.label(), comm.size());
    }
    return static_cast<int>(size);
}

Grid grid_with(Span<const int> sizes, Span<const int> periods) {
    return {{sizes.begin(), sizes.end()}, {periods.begin(), periods.end()}};
}

void cart_create(Comm& comm, int /*ndims*/, Span<const int> sizes, Span<const int> periods, bool reorder,
                 HandleOut<Comm> result) {
    result.set(
        create_grid(comm, grid_with(sizes, periods), grid_size(comm, sizes), reorder && reorder_setting() != "never"));
}

void cart_map(const Comm& comm, int /*ndims*/, Span<const int> sizes, Span<const int> periods, Out<RankFamily> rank) {
    const int size = grid_size(comm, sizes);
    const RangeList order =
        reorder_setting() != "never" ? order_for_grid(comm, grid_with(sizes, periods), size) : RangeList(0, size);
    rank.set(order.index_of(comm.rank()).value_or(undefined));
}

const Grid& grid_of(const Comm& comm) { return topology_of(comm, TopologyKind::cart).grid; }

void cart_sub(Comm& comm, ArrayArgument<const int> remain, HandleOut<Comm> result) {
    const Span<const int> kept = remain.first(grid_of(comm).dimension_count());
    result.set(create_subgrid(comm, {kept.begin(), kept.end()}));
}

void cartdim_get(const Comm& comm, int& dimensions) { dimensions = grid_of(comm).dimension_count(); }

void cart_coords(const Comm& comm, Named<Rank> rank, int room, Span<int> coordinates) {
    const Grid& grid = grid_of(comm);
    if (room < grid.dimension_count())
        fail(Err::arg, "maxdims is {}, but the grid has {} dimensions", room, grid.dimension_count());
    write(grid.coordinates_of(partner(rank, comm)), coordinates);
    // The other MPIs never reorder a grid, so some programs allow it and then go on with their old ranks.
    if (std::exchange(comm.topology->former_rank, undefined) == rank.value) {
        say(
            text("warning: MPI_Cart_coords is asked first about rank {}, which this process was before MPI_Cart_create "
                 "made it rank {}; if it means itself, take the rank from the new communicator, or set "
                 "CHORUS_REORDER=never",
                 rank.value, comm.rank()));
    }
}

void cart_get(const Comm& comm, int room, Span<int> sizes, Span<int> periods, Span<int> coordinates) {
    cart_coords(comm, {comm.rank(), "rank"}, room, coordinates);
    write(grid_of(comm).dimensions, sizes);
    write(grid_of(comm).periodic, periods);
}

void cart_rank(const Comm& comm, ArrayArgument<const int> given, Out<RankFamily> rank) {
    const Grid& grid = grid_of(comm);
    const Span<const int> coordinates = given.first(grid.dimension_count());
    for (int d = 0; d < grid.dimension_count(); ++d) {
        if (grid.periodic[d] || (coordinates[d] >= 0 && coordinates[d] < grid.dimensions[d])) continue;
        fail(Err::arg, "coords[{}] is {}, but that dimension has size {} and is not periodic", d, coordinates[d],
             grid.dimensions[d]);
    }
    rank.set(grid.rank_at(coordinates));
}

void cart_shift(const Comm& comm, int direction, Count distance, Out<RankFamily> source, Out<RankFamily> destination) {
    const Grid& grid = grid_of(comm);
    if (direction < 0 || direction >= grid.dimension_count()) {
        fail(Err::dims, "direction is {}, but the grid has {} dimensions", direction, grid.dimension_count());
    }
    source.set(grid.shifted(comm.rank(), direction, -distance));
    destination.set(grid.shifted(comm.rank(), direction, distance));
}

// Graphs.

Graph checked_graph(const Comm& comm, Span<const int> index, ArrayArgument<const int> edge_array) {
    require_intra(comm, "comm");
    if (index.count() > comm.size())
        fail(Err::arg, "nnodes is {}, but {} has {} ranks", index.count(), comm.label(), comm.size());
    int edge_count = 0;
    for (int node = 0; node < index.count(); edge_count = index[node++]) {
        if (index[node] < edge_count)
            fail(Err::arg, "index[{}] is {}, but the counts add up, so it must be at least {}", node, index[node],
                 edge_count);
    }
    const Span<const int> edges = edge_array.first(edge_count);
    for (int i = 0; i < edge_count; ++i) rank_at(edges, i, index.count(), "the graph");
    return {{index.begin(), index.end()}, {edges.begin(), edges.end()}};
}

void graph_create(Comm& comm, int /*nnodes*/, Span<const int> index, ArrayArgument<const int> edges, bool /*reorder*/,
                  HandleOut<Comm> result) {
    result.set(create_graph(comm, checked_graph(comm, index, edges)));
}

void graph_map(const Comm& comm, int nodes, Span<const int> index, ArrayArgument<const int> edges,
               Out<RankFamily> rank) {
    checked_graph(comm, index, edges);
    rank.set(comm.rank() < nodes ? comm.rank() : undefined);
}

const Graph& graph_of(const Comm& comm) { return topology_of(comm, TopologyKind::graph).graph; }

void graphdims_get(const Comm& comm, int& nodes, int& edges) {
    nodes = static_cast<int>(graph_of(comm).index.size());
    edges = static_cast<int>(graph_of(comm).edges.size());
}

void graph_get(const Comm& comm, int /*maxindex*/, int /*maxedges*/, Span<int> index, Span<int> edges) {
    write(graph_of(comm).index, index);
    write(graph_of(comm).edges, edges);
}

void graph_neighbors_count(const Comm& comm, Named<Rank> rank, int& count) {
    count = static_cast<int>(graph_of(comm).neighbors_of(partner(rank, comm)).size());
}

void graph_neighbors(const Comm& comm, Named<Rank> rank, int /*maxneighbors*/, Span<int> neighbors) {
    write(graph_of(comm).neighbors_of(partner(rank, comm)), neighbors);
}

// Distributed graphs.

/// Real programs give MPI_PROC_NULL for a missing neighbour, which the other MPIs accept where edges are not routed.
Adjacency checked_adjacency(const Comm& comm, Span<const int> ranks, ArrayArgument<const int> weight_array,
                            bool allow_null) {
    require_intra(comm, "comm_old");
    Adjacency adjacency;
    for (int i = 0; i < ranks.count(); ++i) {
        const bool missing = allow_null && ranks[i] == MPI_PROC_NULL;
        adjacency.ranks.push_back(missing ? proc_null : rank_at(ranks, i, comm.size(), comm.label()));
    }
    if (weight_array.pointer == MPI_UNWEIGHTED || ranks.empty()) return adjacency;
    if (weight_array.pointer == MPI_WEIGHTS_EMPTY)
        fail(Err::arg, "{} is MPI_WEIGHTS_EMPTY, but there are {} edges", weight_array.name, ranks.count());
    const Span<const int> weights = weight_array.first(ranks.count());
    for (int i = 0; i < ranks.count(); ++i)
        adjacency.weights.push_back(not_negative(weights[i], weights.name_of(i), Err::arg));
    return adjacency;
}

void dist_graph_create_adjacent(Comm& comm, int /*indegree*/, Span<const int> sources,
                                ArrayArgument<const int> source_weights, int /*outdegree*/,
                                Span<const int> destinations, ArrayArgument<const int> destination_weights,
                                const Hints& hints, bool reorder, HandleOut<Comm> result) {
    // Neither MPICH nor Open MPI reorders here. So PETSc, for one, allows it and yet goes on with its old rank's data.
    reorder = reorder && reorder_setting(hints) == "always";
    const bool weighted = source_weights.pointer != MPI_UNWEIGHTED && destination_weights.pointer != MPI_UNWEIGHTED;
    const Ref<Comm> graph =
        create_distributed_graph(comm, checked_adjacency(comm, sources, source_weights, true),
                                 checked_adjacency(comm, destinations, destination_weights, true), weighted, reorder);
    graph->apply_hints(hints);
    result.set(graph);
}

void dist_graph_create(Comm& comm, int count, Span<const int> sources, Span<const int> degrees,
                       ArrayArgument<const int> destinations, ArrayArgument<const int> weights, const Hints& hints,
                       bool reorder, HandleOut<Comm> result) {
    Count edge_count = 0;
    for (int i = 0; i < count; ++i) {
        rank_at(sources, i, comm.size(), comm.label());
        edge_count += not_negative(degrees[i], degrees.name_of(i), Err::arg);
    }
    const Adjacency ends = checked_adjacency(comm, destinations.first(edge_count), weights, false);
    const bool weighted = weights.pointer != MPI_UNWEIGHTED;
    std::vector<Edge> edges;
    for (int i = 0; i < count; ++i) {
        for (int k = 0; k < degrees[i]; ++k)
            edges.push_back({sources[i], ends.ranks[edges.size()], weighted ? ends.weights[edges.size()] : 1});
    }
    const Ref<Comm> graph =
        create_distributed_graph(comm, edges, weighted, reorder && reorder_setting(hints) != "never");
    graph->apply_hints(hints);
    result.set(graph);
}

void dist_graph_neighbors_count(const Comm& comm, int& indegree, int& outdegree, int& weighted) {
    const Topology& topology = topology_of(comm, TopologyKind::dist_graph);
    indegree = topology.sources.degree();
    outdegree = topology.destinations.degree();
    weighted = topology.weighted;
}

void write(const Adjacency& adjacency, Span<int> ranks, ArrayArgument<int> weights) {
    const int count = std::min(adjacency.degree(), ranks.count());
    std::transform(adjacency.ranks.begin(), adjacency.ranks.begin() + count, ranks.begin(), Abi::from_core<RankFamily>);
    const bool wanted = weights.pointer != MPI_UNWEIGHTED && weights.pointer != MPI_WEIGHTS_EMPTY;
    if (wanted && !adjacency.weights.empty()) write(adjacency.weights, weights.first(count));
}

void dist_graph_neighbors(const Comm& comm, int /*maxindegree*/, Span<int> sources, ArrayArgument<int> source_weights,
                          int /*maxoutdegree*/, Span<int> destinations, ArrayArgument<int> destination_weights) {
    const Topology& topology = topology_of(comm, TopologyKind::dist_graph);
    write(topology.sources, sources, source_weights);
    write(topology.destinations, destinations, destination_weights);
}

}  // namespace
}  // namespace chorus::api

#include "generated/topologies.inc"
