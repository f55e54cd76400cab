// The bytes that a 3-D stencil sends between nodes, with and without new ranks.
#include "construct/reordering.hpp"

#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "construct/topologies.hpp"
#include "support.hpp"

namespace chorus::simulation {

namespace {

constexpr Count face_bytes = KiB;

enum class Form : std::uint8_t { unordered, grid, graph };

Ref<Comm> stencil_on(Comm& world, const Grid& grid, Form form) {
    if (form != Form::graph) return create_grid(world, grid, world.size(), form == Form::grid);
    const Topology own(grid, world.rank());
    Ref<Comm> graph = create_distributed_graph(world, own.sources, own.destinations, false, true);
    EXPECT_EQ(graph->topology->sources.ranks, Topology(grid, graph->rank()).sources.ranks);
    return graph;
}

/// By messages of its own, so that no collective algorithm's headers count.
void exchange_faces(Comm& comm) {
    const Words own(face_bytes / 8, comm.rank());
    std::vector<Words> faces(6, own);
    const std::vector<Rank>& neighbors = comm.topology->sources.ranks;
    run_blocking(comm, [&](const Collective& coll) {
        for (int side = 0; side < 6; ++side) {
            coll.post_send(bytes_of_all(own), neighbors[side]);
            coll.post_receive(bytes_of_all(faces[side]), neighbors[side]);
        }
        return Task();
    });
    for (int side = 0; side < 6; ++side)
        EXPECT_EQ(static_cast<Rank>(faces[side].back()), neighbors[side] != proc_null ? neighbors[side] : comm.rank());
}

/// In one exchange, for each Form.
std::array<Count, 3> faces_between_nodes(const char* name, const Shape& shape, const Grid& grid) {
    std::array<Count, 3> bytes{};
    Simulation({shape, one_seed()}).run([&](Comm& world) {
        for (const Form form : {Form::unordered, Form::grid, Form::graph}) {
            const Ref<Comm> comm = stencil_on(world, grid, form);
            await_members(world);
            const Traffic& sent = SimulatedRank::of(world).sent_on_network;
            const Count before = sent.bytes;
            exchange_faces(*comm);
            bytes[static_cast<int>(form)] += sent.bytes - before;
        }
    });
    for (Count& each : bytes) each /= face_bytes;
    std::puts(text("{}: {} faces between nodes; reordered, {} as a grid and {} as a graph", name, bytes[0], bytes[1],
                   bytes[2])
                  .c_str());
    return bytes;
}

TEST(Reordering, EvenNodesGetCubes) {
    const Grid grid{{8, 8, 8}, {false, false, false}};
    Shape shape = Shape::even(8, 64);
    EXPECT_EQ(faces_between_nodes("8x8x8 on 8 nodes", shape, grid), (std::array<Count, 3>{896, 384, 384}));
    shape.round_robin = true;
    EXPECT_EQ(faces_between_nodes("dealt in turn", shape, grid), (std::array<Count, 3>{896, 384, 384}));
}

TEST(Reordering, UnevenNodesDealtInTurn) {
    const Shape shape{.nodes = {64, 48, 1, 31, 56, 16}, .round_robin = true};
    const auto [before, as_grid, as_graph] =
        faces_between_nodes("periodic 6x6x6 on uneven nodes", shape, {{6, 6, 6}, {true, true, true}});
    EXPECT_LT(as_grid, before * 2 / 3);
    EXPECT_LT(as_graph, before * 2 / 3);
}

/// Only --gtest_also_run_disabled_tests runs this, for the manual.
TEST(Reordering, DISABLED_On4096Ranks) {
    const auto faces =
        faces_between_nodes("16x16x16 on 32 nodes", Shape::even(32, 128), {{16, 16, 16}, {false, false, false}});
    EXPECT_EQ(faces, (std::array<Count, 3>{8192, 3584, 3584}));
}

TEST(Reordering, AGridThatCannotBeBetteredKeepsItsRanks) {
    for (const std::pair<Shape, Grid>& each : {std::pair{Shape::even(6, 10), Grid{{60}, {true}}},
                                               std::pair{Shape::even(60, 1), Grid{{6, 10}, {false, false}}},
                                               std::pair{Shape::even(70, 4), Grid{{70, 2, 2}, {false, true, false}}}}) {
        Simulation({each.first, one_seed()}).run([&](Comm& world) {
            EXPECT_EQ(create_grid(world, each.second, world.size(), true)->group.get(), world.group.get());
        });
    }
}

TEST(Reordering, OneNodeKeepsItsRanks) {
    Simulation({Shape::even(1, 27), one_seed()}).run([](Comm& world) {
        for (const Form form : {Form::grid, Form::graph})
            EXPECT_EQ(stencil_on(world, {{3, 3, 3}, {true, false, true}}, form)->group.get(), world.group.get());
    });
}

TEST(Reordering, AGraphPastTheLimitKeepsItsRanks) {
    Simulation({Shape::even(2, 2), one_seed()}).run([](Comm& world) {
        for (const Count more : {0, 1}) {
            const Adjacency far{std::vector<Rank>(most_edges_to_reorder / 4 + more, world.rank() ^ 2)};
            const Ref<Comm> graph = create_distributed_graph(world, {}, far, false, true);
            EXPECT_EQ(graph->group.get() == world.group.get(), more == 1);
        }
    });
}

}  // namespace

}  // namespace chorus::simulation
