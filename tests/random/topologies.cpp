// The constructors of communicators with a topology. Only members could follow a new order of the ranks, so a
// communicator that may have one is made, used and freed by an activity.
#include <algorithm>
#include <map>

#include "random/step.hpp"

namespace test {
namespace {

Communicator grid(const Group& members, const std::vector<int>& dims, const std::vector<int>& periods) {
    Communicator comm{{members}, {MPI_CART, dims, periods}};
    if (!comm.has_me()) return comm;
    int stride = length_of(members);
    for (int dim = 0; dim < length_of(dims); ++dim) {
        stride /= dims[dim];
        const int here = comm.my_rank() / stride % dims[dim];
        for (const int there : {here - 1, here + 1}) {
            const int wrapped = (there + dims[dim]) % dims[dim];
            const bool exists = wrapped == there || periods[dim] != 0;
            comm.topology.sources.push_back(exists ? members[comm.my_rank() + (wrapped - here) * stride] : nobody);
        }
    }
    comm.topology.destinations = comm.topology.sources;
    return comm;
}

Made any_grid(Step& step, int reorder) {
    Group members = step.comm.groups[0];
    std::vector<int> dims;
    std::vector<int> periods;
    int cells = 1;
    for (int left = step.random.pick({1, 2, 2, 3}); left > 0; --left) {
        const int room = length_of(members) / cells;
        dims.push_back(left == 1 ? room : std::min(room, step.random.pick({1, 2, 2, 3})));
        periods.push_back(step.random.below(2));
        cells *= dims.back();
    }
    members.resize(cells);
    Made made{{grid(members, dims, periods)}};
    if (step.comm.has_me())
        MPI_Cart_create(step.comm.handle, length_of(dims), dims.data(), periods.data(), reorder, &made.handle);
    return made;
}

Made cart_create(Step& step) { return any_grid(step, 0); }

Made cart_sub(Step& step) {
    const Topology& whole = step.comm.topology;
    const int surely_kept = step.random.below(length_of(whole.dims));
    std::vector<int> kept;
    std::vector<int> dims;
    std::vector<int> periods;
    for (int dim = 0; dim < length_of(whole.dims); ++dim) {
        kept.push_back(dim == surely_kept || step.random.one_in(4) ? 1 : 0);
        if (kept.back() == 0) continue;
        dims.push_back(whole.dims[dim]);
        periods.push_back(whole.periods[dim]);
    }
    std::map<std::vector<int>, Group> slices;  // By the coordinates that are dropped.
    for (int cell = 0; cell < length_of(step.comm.groups[0]); ++cell) {
        std::vector<int> dropped;
        for (int dim = length_of(kept) - 1, rest = cell; dim >= 0; rest /= whole.dims[dim--])
            if (kept[dim] == 0) dropped.push_back(rest % whole.dims[dim]);
        slices[dropped].push_back(step.comm.groups[0][cell]);
    }
    Made made;
    for (const auto& [dropped, members] : slices) made.children.push_back(grid(members, dims, periods));
    if (step.comm.has_me()) MPI_Cart_sub(step.comm.handle, kept.data(), &made.handle);
    return made;
}

struct Edge {
    int from, to;
};

/// Edges among the members, in any order, with at most one from each to each.
std::vector<Edge> any_edges(Random& random, const Group& members, bool symmetric) {
    std::vector<Edge> edges;
    for (const int from : members) {
        for (const int to : members) {
            if ((symmetric && from > to) || !random.one_in(from == to ? 5 : 2)) continue;
            edges.push_back({from, to});
            if (symmetric && from != to) edges.push_back({to, from});
        }
    }
    return random.shuffled(edges);
}

Communicator graph(int kind, const Group& members, const std::vector<Edge>& edges) {
    Communicator comm{{members}, {kind}};
    for (const Edge& edge : edges) {
        if (edge.to == rank) comm.topology.sources.push_back(edge.from);
        if (edge.from == rank) comm.topology.destinations.push_back(edge.to);
    }
    if (kind == MPI_GRAPH) comm.topology.sources = comm.topology.destinations;
    return comm;
}

Made graph_create(Step& step) {
    Group members = step.comm.groups[0];
    if (members.size() > 1 && step.random.one_in(4)) members.pop_back();
    const std::vector<Edge> edges = any_edges(step.random, members, true);
    Made made{{graph(MPI_GRAPH, members, edges)}};
    std::vector<int> index;
    std::vector<int> ends;
    for (const int from : members) {
        for (const Edge& edge : edges)
            if (edge.from == from) ends.push_back(rank_in(members, edge.to));
        index.push_back(length_of(ends));
    }
    ends.push_back(0);  // MPICH refuses a null array even for a graph without edges.
    if (step.comm.has_me())
        MPI_Graph_create(step.comm.handle, length_of(members), index.data(), ends.data(), 0, &made.handle);
    return made;
}

Made adjacent_graph(Step& step, const std::vector<Edge>& edges, int reorder) {
    const Group& members = step.comm.groups[0];
    Made made{{graph(MPI_DIST_GRAPH, members, edges)}};
    if (!step.comm.has_me()) return made;
    const std::vector<int> sources = ranks_in(members, made.children[0].topology.sources);
    const std::vector<int> destinations = ranks_in(members, made.children[0].topology.destinations);
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "chorus_reorder", "always");
    MPI_Dist_graph_create_adjacent(step.comm.handle, length_of(sources), sources.data(), MPI_UNWEIGHTED,
                                   length_of(destinations), destinations.data(), MPI_UNWEIGHTED, info, reorder,
                                   &made.handle);
    MPI_Info_free(&info);
    return made;
}

Made dist_graph_create_adjacent(Step& step) {
    return adjacent_graph(step, any_edges(step.random, step.comm.groups[0], false), 0);
}

/// MPI chooses the order of the neighbours here, so the model adopts it.
void adopt_order(Group& neighbours, std::vector<int> ranks, const Group& members) {
    for (int& each : ranks) each = members.at(each);
    CHECK(std::ranges::is_permutation(neighbours, ranks));
    neighbours = ranks;
}

/// Each edge is given by any one member.
Made dist_graph_create(Step& step) {
    const Group& members = step.comm.groups[0];
    const std::vector<Edge> edges = any_edges(step.random, members, false);
    Made made{{graph(MPI_DIST_GRAPH, members, edges)}};
    if (!step.comm.has_me()) return made;
    std::vector<int> from;
    std::vector<int> to;
    for (const Edge& edge : edges) {
        if (step.random.pick(members) != rank) continue;
        from.push_back(rank_in(members, edge.from));
        to.push_back(rank_in(members, edge.to));
    }
    const std::vector<int> degrees(from.size(), 1);
    MPI_Dist_graph_create(step.comm.handle, length_of(from), from.data(), degrees.data(), to.data(), MPI_UNWEIGHTED,
                          MPI_INFO_NULL, 0, &made.handle);

    Topology& model = made.children[0].topology;
    from.resize(model.sources.size());
    to.resize(model.destinations.size());
    MPI_Dist_graph_neighbors(made.handle, length_of(from), from.data(), MPI_UNWEIGHTED, length_of(to), to.data(),
                             MPI_UNWEIGHTED);
    adopt_order(model.sources, from, members);
    adopt_order(model.destinations, to, members);
    return made;
}

/// The processes in the order of their new ranks.
Group new_order(const Made& made) {
    Group members = made.children[0].groups[0];
    MPI_Allgather(&rank, 1, MPI_INT, members.data(), 1, MPI_INT, made.handle);
    CHECK(std::ranges::is_permutation(members, made.children[0].groups[0]));
    return members;
}

void use_and_free(Communicator model, MPI_Comm handle) {
    model.handle = handle;
    model.check();
    Group sources(model.topology.sources.size(), nobody);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, sources.data(), 1, MPI_INT, handle);
    CHECK(sources == model.topology.sources);
    MPI_Comm_free(&handle);
}

Activity reordered_grid(Step& step) {
    const Made made = any_grid(step, 1);
    const Topology& shape = made.children[0].topology;
    co_await other_steps;
    if (made.handle != MPI_COMM_NULL) use_and_free(grid(new_order(made), shape.dims, shape.periods), made.handle);
}

Activity reordered_graph(Step& step) {
    const Group& before = step.comm.groups[0];
    std::vector<Edge> edges = any_edges(step.random, before, false);
    const auto between_nodes = [&] {
        return std::ranges::count_if(edges, [](Edge edge) { return node_of[edge.from] != node_of[edge.to]; });
    };
    const auto crossed = between_nodes();
    const Made made = adjacent_graph(step, edges, 1);
    co_await other_steps;
    const Group after = new_order(made);
    for (Edge& edge : edges) edge = {after[rank_in(before, edge.from)], after[rank_in(before, edge.to)]};
    CHECK(after == before || between_nodes() < crossed);
    use_and_free(graph(MPI_DIST_GRAPH, after, edges), made.handle);
}

const bool reorderings_added = add_activities({
    {"reordered_grid", reordered_grid, 1, intra},
    {"reordered_graph", reordered_graph, 2, intra},
});

bool is_grid(const Communicator& comm) { return comm.topology.kind == MPI_CART; }

const bool topologies_added = add_constructors({
    {"cart_create", cart_create, 3, intra},
    {"cart_sub", cart_sub, 4, is_grid},
    {"graph_create", graph_create, 1, intra},
    {"dist_graph_create", dist_graph_create, 1, intra},
    {"dist_graph_create_adjacent", dist_graph_create_adjacent, 1, intra},
});

}  // namespace
}  // namespace test
