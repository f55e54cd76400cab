// Making grids and graphs, and asking about them.
#include <algorithm>
#include <climits>
#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

using Ints = std::vector<int>;

/// Frees the communicator that a constructor puts in it.
struct Made {
    ~Made() {
        if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
    }
    MPI_Comm comm = MPI_COMM_NULL;
};

int kind_of(MPI_Comm comm) {
    int kind = 0;
    MPI_Topo_test(comm, &kind);
    return kind;
}

Ints dims_for(int nodes, Ints dims) {
    MPI_Dims_create(nodes, static_cast<int>(dims.size()), dims.data());
    return dims;
}

/// Sizes, periods and own coordinates.
std::vector<Ints> grid_of(MPI_Comm comm) {
    int count = -1;
    MPI_Cartdim_get(comm, &count);
    std::vector<Ints> grid(3, Ints(count));
    MPI_Cart_get(comm, count, grid[0].data(), grid[1].data(), grid[2].data());
    return grid;
}

Ints shift(MPI_Comm comm, int direction, int distance) {
    Ints ends(2);
    MPI_Cart_shift(comm, direction, distance, &ends[0], &ends[1]);
    return ends;
}

/// Sources, their weights, destinations and theirs. Weights that are not written stay -1.
std::vector<Ints> edges_of(MPI_Comm comm, bool expect_weights) {
    int in = -1;
    int out = -1;
    int weighted = -1;
    MPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
    CHECK_EQ(weighted != 0, expect_weights);
    std::vector<Ints> edges{Ints(in), Ints(in, -1), Ints(out), Ints(out, -1)};
    MPI_Dist_graph_neighbors(comm, in, edges[0].data(), edges[1].data(), out, edges[2].data(), edges[3].data());
    return edges;
}

}  // namespace

CASE(dims_create_balances_what_is_left_open) {
    CHECK(dims_for(6, {0, 0}) == Ints({3, 2}));
    CHECK(dims_for(7, {0, 0}) == Ints({7, 1}));
    CHECK(dims_for(6, {0, 3, 0}) == Ints({2, 3, 1}));
    CHECK(dims_for(72, {0, 0}) == Ints({9, 8}));
    CHECK(dims_for(432, {0, 0, 0}) == Ints({9, 8, 6}));
    CHECK(dims_for(5040, {0, 0, 0}) == Ints({21, 16, 15}));  // 20, 18 and 14 are as far apart.
    CHECK(dims_for(98784, Ints(5)) == Ints({14, 14, 9, 8, 7}));
    CHECK(dims_for(1, {0, 0}) == Ints({1, 1}));
    CHECK(dims_for(1, {}).empty());
    CHECK(dims_for(INT_MAX, {0, 0}) == Ints({INT_MAX, 1}));
    CHECK(dims_for(1 << 30, Ints(30)) == Ints(30, 2));
    CHECK(dims_for(2'095'133'040, Ints(8)) == Ints({19, 18, 17, 15, 14, 13, 12, 11}));  // No int has more divisors.

    const ErrorsReturn errors(MPI_COMM_SELF);
    Ints dims{0, 3};
    CHECK_ERROR(MPI_Dims_create(7, 2, dims.data()), MPI_ERR_DIMS, "dims[1] = 3");
    CHECK_ERROR(MPI_Dims_create(6, 1, &dims[1]), MPI_ERR_DIMS, "nothing to choose");
    CHECK_ERROR(MPI_Dims_create(6, -1, dims.data()), MPI_ERR_DIMS, "ndims is -1");
    CHECK_ERROR(MPI_Dims_create(0, 2, dims.data()), MPI_ERR_ARG, "nnodes is 0");
    CHECK(dims == Ints({0, 3}));
}

CASE(a_grid_counts_along_its_last_dimension_first) {
    const Ints dims = dims_for(size, {0, 0});
    const Ints periods{5, 0};
    const int row = rank / dims[1];
    const int column = rank % dims[1];
    Made grid;
    Made copy;
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims.data(), periods.data(), 0, &grid.comm);
    MPI_Comm_dup(grid.comm, &copy.comm);
    CHECK(kind_of(MPI_COMM_WORLD) == MPI_UNDEFINED && kind_of(copy.comm) == MPI_CART);
    CHECK(grid_of(copy.comm) == std::vector<Ints>({dims, {1, 0}, {row, column}}));
    for (int other = 0; other < size; ++other) {
        Ints place(2);
        int found = -1;
        MPI_Cart_coords(grid.comm, other, 2, place.data());
        CHECK(place == Ints({other / dims[1], other % dims[1]}));
        place[0] -= 3 * dims[0];
        MPI_Cart_rank(grid.comm, place.data(), &found);
        CHECK_EQ(found, other);
    }
    for (const int distance : {0, 1, -1, 2, 7, INT_MAX, INT_MIN}) {
        const auto down = [&](long by) { return static_cast<int>((rank + by * dims[1] % size + size) % size); };
        const auto across = [&](long by) {
            return column + by >= 0 && column + by < dims[1] ? static_cast<int>(rank + by) : MPI_PROC_NULL;
        };
        CHECK(shift(grid.comm, 0, distance) == Ints({down(-long{distance}), down(distance)}));
        CHECK(shift(grid.comm, 1, distance) == Ints({across(-long{distance}), across(distance)}));
    }

    Made plain;
    MPI_Comm_split(grid.comm, 0, 0, &plain.comm);
    CHECK_EQ(kind_of(plain.comm), MPI_UNDEFINED);
}

CASE(a_subgrid_keeps_the_chosen_dimensions) {
    const Ints dims = dims_for(size, {0, 1, 0});
    const Ints periods{0, 0, 1};
    Made grid;
    MPI_Cart_create(MPI_COMM_WORLD, 3, dims.data(), periods.data(), 1, &grid.comm);
    const std::vector<Ints> whole = grid_of(grid.comm);
    for (int mask = 0; mask < 8; ++mask) {
        const Ints kept{mask & 1, mask & 2, mask & 4};
        Made part;
        MPI_Cart_sub(grid.comm, kept.data(), &part.comm);
        std::vector<Ints> expected(3);
        for (int d = 0; d < 3; ++d) {
            for (int i = 0; kept[d] != 0 && i < 3; ++i) expected[i].push_back(whole[i][d]);
        }
        CHECK(grid_of(part.comm) == expected);
        int first = -1;
        MPI_Comm_rank(grid.comm, &first);
        MPI_Bcast(&first, 1, MPI_INT, 0, part.comm);
        CHECK_EQ(first, (kept[0] != 0 ? 0 : whole[2][0] * dims[2]) + (kept[2] != 0 ? 0 : whole[2][2]));
    }
}

CASE(ranks_beyond_a_grid_are_left_out) {
    const int used = (size + 1) / 2;
    const int periodic = 0;
    for (const int dimensions : {1, 0}) {
        Made grid;
        int mapped = -1;
        const bool inside = rank < (dimensions == 1 ? used : 1);
        MPI_Cart_create(MPI_COMM_WORLD, dimensions, &used, &periodic, 0, &grid.comm);
        MPI_Cart_map(MPI_COMM_WORLD, dimensions, &used, &periodic, &mapped);
        CHECK_EQ(grid.comm != MPI_COMM_NULL, inside);
        CHECK_EQ(mapped, inside ? rank : MPI_UNDEFINED);
        if (!inside || dimensions == 1) continue;
        MPI_Cart_rank(grid.comm, nullptr, &mapped);
        CHECK(mapped == 0 && grid_of(grid.comm)[0].empty());
    }
}

CASE(a_graph_gives_back_what_it_was_made_of) {
    const int nodes = std::max(size - 1, 1);
    Ints index;
    Ints edges;
    for (int node = 0; node < nodes; ++node) {
        for (int edge = 0; edge < (node + 2) % 3; ++edge) edges.push_back((node + edge) % nodes);
        index.push_back(static_cast<int>(edges.size()));
    }
    Made none;
    Made graph;
    int mapped = -1;
    MPI_Graph_create(MPI_COMM_WORLD, 0, nullptr, nullptr, 0, &none.comm);
    MPI_Graph_create(MPI_COMM_WORLD, nodes, index.data(), edges.data(), 0, &graph.comm);
    MPI_Graph_map(MPI_COMM_WORLD, nodes, index.data(), edges.data(), &mapped);
    CHECK(none.comm == MPI_COMM_NULL && (graph.comm != MPI_COMM_NULL) == (rank < nodes));
    CHECK_EQ(mapped, rank < nodes ? rank : MPI_UNDEFINED);
    if (rank >= nodes) return;

    CHECK_EQ(kind_of(graph.comm), MPI_GRAPH);
    int node_count = -1;
    int edge_count = -1;
    MPI_Graphdims_get(graph.comm, &node_count, &edge_count);
    Ints index_back(node_count);
    Ints edges_back(edge_count);
    MPI_Graph_get(graph.comm, node_count, edge_count, index_back.data(), edges_back.data());
    CHECK(index_back == index && edges_back == edges);
    for (int node = 0; node < nodes; ++node) {
        int degree = -1;
        Ints neighbors(2, -1);
        MPI_Graph_neighbors_count(graph.comm, node, &degree);
        MPI_Graph_neighbors(graph.comm, node, 1, neighbors.data());
        CHECK(degree == (node + 2) % 3 && neighbors == Ints({degree > 0 ? node : -1, -1}));
    }
}

CASE(an_adjacent_graph_keeps_order_and_weights) {
    const Ints sources{(rank + size - 1) % size, rank, (rank + size - 1) % size};
    const Ints destinations{(rank + 1) % size, (rank + 1) % size, rank};
    const Ints in_weights{4, 0, 6};
    const Ints out_weights{4, 6, 0};
    Made weighted;
    Made unweighted;
    Made empty;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, sources.data(), in_weights.data(), 3, destinations.data(),
                                   out_weights.data(), MPI_INFO_NULL, 0, &weighted.comm);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, sources.data(), MPI_UNWEIGHTED, 3, destinations.data(),
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &unweighted.comm);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, nullptr, MPI_WEIGHTS_EMPTY, 0, nullptr, MPI_WEIGHTS_EMPTY,
                                   MPI_INFO_NULL, 0, &empty.comm);
    CHECK_EQ(kind_of(weighted.comm), MPI_DIST_GRAPH);
    CHECK(edges_of(weighted.comm, true) == std::vector<Ints>({sources, in_weights, destinations, out_weights}));
    CHECK(edges_of(unweighted.comm, false) == std::vector<Ints>({sources, Ints(3, -1), destinations, Ints(3, -1)}));
    CHECK(edges_of(empty.comm, true) == std::vector<Ints>(4));

    Ints first(2, -1);
    MPI_Dist_graph_neighbors(weighted.comm, 1, first.data(), MPI_UNWEIGHTED, 0, nullptr, MPI_UNWEIGHTED);
    CHECK(first == Ints({sources[0], -1}));
}

CASE(any_rank_may_name_any_edge) {
    // The last rank alone describes a ring, with the source's rank as the weight.
    Ints sources;
    Ints destinations;
    for (int node = 0; rank == size - 1 && node < size; ++node) {
        sources.push_back(node);
        destinations.push_back((node + 1) % size);
    }
    const Ints degrees(sources.size(), 1);
    for (const bool weighted : {true, false}) {
        const int* weights = !weighted ? MPI_UNWEIGHTED : sources.empty() ? MPI_WEIGHTS_EMPTY : sources.data();
        Made ring;
        MPI_Dist_graph_create(MPI_COMM_WORLD, static_cast<int>(sources.size()), sources.data(), degrees.data(),
                              destinations.data(), weights, MPI_INFO_NULL, 1, &ring.comm);
        int node = -1;  // Reordering may have given this process another rank.
        MPI_Comm_rank(ring.comm, &node);
        const int before = (node + size - 1) % size;
        CHECK(edges_of(ring.comm, weighted) ==
              std::vector<Ints>({{before}, {weighted ? before : -1}, {(node + 1) % size}, {weighted ? node : -1}}));
    }
}

CASE(bad_shapes_are_refused) {
    const ErrorsReturn errors;
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm made = MPI_COMM_SELF;
    const int zero = 0;
    const int one = 1;
    const int minus = -1;
    const int too_many = size + 1;
    CHECK_ERROR(MPI_Cart_create(world, 1, &too_many, &zero, 0, &made), MPI_ERR_ARG, "dims multiplies to");
    CHECK(made == MPI_COMM_NULL);
    CHECK_ERROR(MPI_Cart_create(world, 1, &minus, &zero, 0, &made), MPI_ERR_DIMS, "dims[0] is -1");
    CHECK_ERROR(MPI_Cart_create(world, -1, &one, &zero, 0, &made), MPI_ERR_DIMS, "ndims is -1");
    CHECK_ERROR(MPI_Cart_create(world, 1, nullptr, &zero, 0, &made), MPI_ERR_ARG, "dims is a null pointer");
    CHECK_ERROR(MPI_Graph_create(world, too_many, Ints(too_many).data(), nullptr, 0, &made), MPI_ERR_ARG, "nnodes");
    CHECK_ERROR(MPI_Graph_create(world, 1, &minus, &zero, 0, &made), MPI_ERR_ARG, "index[0] is -1");
    CHECK_ERROR(MPI_Graph_create(world, 1, &one, &one, 0, &made), MPI_ERR_RANK, "edges[0] is 1");
    const auto adjacent = [&](int degree, const int* source, const int* weight) {
        return MPI_Dist_graph_create_adjacent(world, degree, source, weight, 0, nullptr, weight, MPI_INFO_NULL, 0,
                                              &made);
    };
    CHECK_ERROR(adjacent(-1, &zero, &one), MPI_ERR_ARG, "indegree is -1");
    CHECK_ERROR(adjacent(1, &size, &one), MPI_ERR_RANK, "sources[0]");
    CHECK_ERROR(adjacent(1, &zero, &minus), MPI_ERR_ARG, "sourceweights[0] is -1");
    CHECK_ERROR(adjacent(1, &zero, MPI_WEIGHTS_EMPTY), MPI_ERR_ARG, "MPI_WEIGHTS_EMPTY");
    CHECK_ERROR(MPI_Dist_graph_create(world, 1, &zero, &minus, &zero, &one, MPI_INFO_NULL, 0, &made), MPI_ERR_ARG,
                "degrees[0] is -1");
    CHECK_ERROR(MPI_Dist_graph_create(world, 1, &zero, &one, &size, &one, MPI_INFO_NULL, 0, &made), MPI_ERR_RANK,
                "destinations[0]");
}

CASE(bad_questions_are_refused) {
    const ErrorsReturn errors;
    const int open = 0;
    int answer = 0;
    Made line;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &open, 0, &line.comm);
    CHECK_ERROR(MPI_Cartdim_get(MPI_COMM_WORLD, &answer), MPI_ERR_TOPOLOGY, "no topology");
    CHECK_ERROR(MPI_Graph_neighbors_count(line.comm, 0, &answer), MPI_ERR_TOPOLOGY, "MPI_CART");
    CHECK_ERROR(MPI_Dist_graph_neighbors_count(line.comm, &answer, &answer, &answer), MPI_ERR_TOPOLOGY, "MPI_CART");
    CHECK_ERROR(MPI_Cart_rank(line.comm, &size, &answer), MPI_ERR_ARG, "not periodic");
    CHECK_ERROR(MPI_Cart_coords(line.comm, size, 1, &answer), MPI_ERR_RANK, "rank is");
    CHECK_ERROR(MPI_Cart_coords(line.comm, 0, 0, &answer), MPI_ERR_ARG, "maxdims is 0");
    CHECK_ERROR(MPI_Cart_shift(line.comm, 1, 1, &answer, &answer), MPI_ERR_DIMS, "direction is 1");
}
