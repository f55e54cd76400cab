// Topologies that may be reordered, on several nodes. CHORUS_REORDER says which are.
#include <array>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "collectives/forcing.hpp"

using namespace test;

namespace {

using Ints = std::vector<int>;

bool setting_is(std::string_view wanted) {
    const char* setting = std::getenv("CHORUS_REORDER");  // NOLINT(concurrency-mt-unsafe): there is one thread.
    return setting != nullptr && setting == wanted;
}

int rank_on(MPI_Comm comm) {
    int own = 0;
    MPI_Comm_rank(comm, &own);
    return own;
}

int own_node() {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    int first = rank;
    MPI_Bcast(&first, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    return first;
}

/// How many blocks of a halo exchange on `comm` pass between nodes. It frees `comm`.
int crossings(MPI_Comm comm, int degree) {
    const int node = own_node();
    Ints nodes(degree, node);
    MPI_Neighbor_allgather(&node, 1, MPI_INT, nodes.data(), 1, MPI_INT, comm);
    int count = 0;
    for (const int other : nodes) count += other != node ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm);
    MPI_Comm_free(&comm);
    return count;
}

bool keeps_ranks(MPI_Comm comm) {
    int result = 0;
    MPI_Comm_compare(comm, MPI_COMM_WORLD, &result);
    return result == MPI_CONGRUENT;
}

// With 8 ranks on each of 3 nodes, slabs of 1 x 8 have 16 edges between them, and compact parts 8.
constexpr std::array sheet{3, 8};
constexpr std::array open_ends{0, 0};

MPI_Comm sheet_grid(int reorder) {
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 2, sheet.data(), open_ends.data(), reorder, &grid);
    return grid;
}

CASE(a_grid_gets_the_ranks_that_cart_map_gives) {
    MPI_Comm grid = sheet_grid(1);
    int mapped = 0;
    MPI_Cart_map(MPI_COMM_WORLD, 2, sheet.data(), open_ends.data(), &mapped);
    CHECK_EQ(mapped, rank_on(grid));
    CHECK_EQ(keeps_ranks(grid), setting_is("never"));
    CHECK_EQ(crossings(grid, 4), setting_is("never") ? 32 : 16);
    CHECK_EQ(crossings(sheet_grid(0), 4), 32);
}

CASE(a_grid_keeps_its_ranks_unless_all_allow_more) { CHECK_EQ(crossings(sheet_grid(rank != 5 ? 1 : 0), 4), 32); }

CASE(ranks_that_give_different_grids_keep_their_places) {
    const std::array turned{sheet[1], sheet[0]};
    const std::array ring{0, rank % 2};
    for (const bool by_periods : {false, true}) {
        MPI_Comm grid = MPI_COMM_NULL;
        MPI_Cart_create(MPI_COMM_WORLD, 2, by_periods || rank % 2 == 0 ? sheet.data() : turned.data(),
                        by_periods ? ring.data() : open_ends.data(), 1, &grid);
        CHECK(keeps_ranks(grid));
        MPI_Comm_free(&grid);
    }
}

CASE(the_first_ranks_make_up_a_smaller_grid) {
    const std::array dims{2, 8};
    MPI_Comm grid = MPI_COMM_NULL;
    int mapped = 0;
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims.data(), open_ends.data(), 1, &grid);
    MPI_Cart_map(MPI_COMM_WORLD, 2, dims.data(), open_ends.data(), &mapped);
    CHECK_EQ(grid != MPI_COMM_NULL, rank < 16);
    CHECK_EQ(mapped, rank < 16 ? rank_on(grid) : MPI_UNDEFINED);
    if (rank >= 16) return;
    CHECK_EQ(mapped, setting_is("never") ? rank : rank % 2 * 8 + rank / 2);
    MPI_Comm_free(&grid);
}

/// One light ring through all ranks, and three heavy ones that each have every third.
struct Rings {
    explicit Rings(int vertex)
        : sources{(vertex + size - 3) % size, (vertex + size - 1) % size, MPI_PROC_NULL},
          destinations{(vertex + 3) % size, (vertex + 1) % size, MPI_PROC_NULL} {}

    Ints sources;
    Ints destinations;
    Ints weights{100, 1, 7};
};

MPI_Comm adjacent_rings(const char* hint) {
    const Rings own(rank);
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    if (hint != nullptr) MPI_Info_set(info, "chorus_reorder", hint);
    MPI_Comm graph = MPI_COMM_NULL;
    const int code = MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, own.sources.data(), own.weights.data(), 3,
                                                    own.destinations.data(), own.weights.data(), info, 1, &graph);
    MPI_Info_free(&info);
    if (code != MPI_SUCCESS) CHECK_ERROR(code, MPI_ERR_INFO_VALUE, "did you mean always?");
    return graph;
}

CASE(an_adjacent_graph_is_reordered_only_on_request) {
    for (const char* hint : {static_cast<const char*>(nullptr), "always", "never"}) {
        const bool reordered = hint != nullptr ? std::string_view(hint) == "always" : setting_is("always");
        MPI_Comm graph = adjacent_rings(hint);
        CHECK_EQ(keeps_ranks(graph), !reordered);
        const Rings expected(rank_on(graph));
        std::vector<Ints> lists(4, Ints(3));
        MPI_Dist_graph_neighbors(graph, 3, lists[0].data(), lists[1].data(), 3, lists[2].data(), lists[3].data());
        CHECK(lists == std::vector({expected.sources, expected.weights, expected.destinations, expected.weights}));
        // The weights ask for each heavy ring on one node, although more edges then cross.
        CHECK_EQ(crossings(graph, 3), reordered ? 24 : 12);
    }
    const ErrorsReturn errors;
    CHECK(adjacent_rings("alway") == MPI_COMM_NULL);
}

CASE(the_vertices_of_a_graph_keep_their_edges) {
    const int vertex = (rank + 7) % size;
    const int degree = 1;
    const Rings told(vertex);
    MPI_Comm graph = MPI_COMM_NULL;
    MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &vertex, &degree, told.destinations.data(), MPI_UNWEIGHTED, MPI_INFO_NULL,
                          1, &graph);
    const int own = rank_on(graph);
    int source = 0;
    MPI_Neighbor_allgather(&own, 1, MPI_INT, &source, 1, MPI_INT, graph);
    CHECK_EQ(source, Rings(own).sources[0]);
    CHECK_EQ(crossings(graph, 1), setting_is("never") ? 9 : 0);
}

}  // namespace

CASE(asking_for_the_coordinates_of_the_old_rank_draws_a_warning) {
    for (const bool careless : {false, true}) {
        MPI_Comm grid = MPI_COMM_NULL;
        std::array<int, 2> coordinates{};
        MPI_Cart_create(MPI_COMM_WORLD, 2, std::array{2, size / 2}.data(), std::array{0, 0}.data(), 1, &grid);
        const std::string said =
            standard_error_of([&] { MPI_Cart_coords(grid, careless ? rank : rank_on(grid), 2, coordinates.data()); });
        CHECK_EQ(said.find("CHORUS_REORDER=never") != std::string::npos, careless && rank_on(grid) != rank);
        int warnings = said.empty() ? 0 : 1;
        MPI_Allreduce(MPI_IN_PLACE, &warnings, 1, MPI_INT, MPI_SUM, grid);
        CHECK_EQ(warnings > 0, careless && !setting_is("never"));
        MPI_Comm_free(&grid);
    }
}
