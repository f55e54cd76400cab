// Placing grids and graphs on nodes.
#include "construct/placement.hpp"

#include <gtest/gtest.h>

#include "construct/strips.hpp"

namespace chorus {
namespace {

std::vector<Edge> edges_of(const Grid& grid, int cells) {
    std::vector<Edge> edges;
    for (Rank cell = 0; cell < cells; ++cell) {
        for (int d = 0; d < grid.dimension_count(); ++d) {
            if (const Rank next = grid.shifted(cell, d, 1); next != proc_null) edges.push_back({cell, next, 1});
        }
    }
    return edges;
}

Count weight_cut(std::span<const Edge> edges, const Placement& placement) {
    Count weight = 0;
    for (const Edge& edge : edges) weight += placement[edge.source] != placement[edge.destination] ? edge.weight : 0;
    return weight;
}

Placement in_blocks(int vertices, int per_node) {
    Placement placement(vertices);
    for (int vertex = 0; vertex < vertices; ++vertex) placement[vertex] = vertex / per_node;
    return placement;
}

/// Of strips for nodes that have these `starts`. It checks what the strips say of themselves.
Count edges_cut_by_strips(const Grid& grid, std::span<const int> starts) {
    std::vector<Strips::Run> runs;
    for (std::size_t node = 0; node + 1 < starts.size(); ++node)
        runs.push_back({starts[node], starts[node + 1] - starts[node]});
    const Strips strips(grid, runs);
    const RangeList places = strips.places();
    std::vector sorted(places.begin(), places.end());
    std::ranges::sort(sorted);
    EXPECT_TRUE(RangeList(sorted) == RangeList(0, starts.back()));
    EXPECT_EQ(places[0], 0);
    Placement placement;
    for (const int place : places)
        placement.push_back(static_cast<int>(std::ranges::upper_bound(starts, place) - starts.begin()));
    std::vector<Edge> edges = edges_of(grid, starts.back());
    std::erase_if(edges, [](const Edge& edge) { return edge.source == edge.destination; });
    const Count cut = weight_cut(edges, placement);
    EXPECT_LE(strips.edges_within_runs, std::ssize(edges) - cut);
    return cut;
}

TEST(Placement, KeepsTheNodesSizesAndOnlyEverLowersTheTraffic) {
    int improved = 0;
    for (int seed = 0; seed < 400; ++seed) {
        auto below = [state = mix(1, seed)](int limit) mutable {
            return static_cast<int>((state = mix(state, 1)) % limit);
        };
        Grid grid;
        int cells = 1;
        for (int left = below(5); left > 0; --left) {
            cells *= grid.dimensions.emplace_back(1 + below(5));
            grid.periodic.push_back(below(2) == 0);
        }
        const int nodes = 1 + below(std::min(cells, 12));
        Placement present(cells);
        for (int cell = 0; cell < cells; ++cell) present[cell] = cell < nodes ? cell : below(1 + below(nodes));
        if (below(2) == 0) std::ranges::sort(present);

        edges_cut_by_strips(grid, node_starts(present));

        std::vector<Edge> weighted(below(3 * cells));
        for (Edge& edge : weighted) edge = {below(cells), below(cells), below(2) == 0 ? below(3) : INT_MAX};
        const std::optional<Placement> better = better_placement(weighted, present);
        if (!better) continue;
        ++improved;
        EXPECT_EQ(node_starts(*better), node_starts(present)) << seed;
        EXPECT_LT(weight_cut(weighted, *better), weight_cut(weighted, present)) << seed;
    }
    EXPECT_GT(improved, 150);
}

TEST(Placement, StripsGiveCubesWhereThoseFit) {
    EXPECT_EQ(edges_cut_by_strips({{6, 6, 6}, {true, true, true}}, node_starts(in_blocks(216, 8))), 27 * 12);
    EXPECT_EQ(edges_cut_by_strips({{8, 1, 8, 1}, std::vector(4, false)}, node_starts(in_blocks(64, 16))), 16);
}

TEST(Placement, StripsStayCompactWhereNothingFits) {
    // In the order of ranks, 13,699 and 678 edges are cut.
    EXPECT_LT(edges_cut_by_strips({{25, 20, 20}, std::vector(3, false)}, node_starts(in_blocks(10'000, 48))), 7500);
    EXPECT_LT(edges_cut_by_strips({{32, 16, 2}, std::vector(3, false)}, node_starts(in_blocks(1024, 48))), 400);
}

TEST(Placement, LeavesAloneWhatCannotBeBettered) {
    const Grid ring{{60}, {true}};
    EXPECT_FALSE(better_placement(edges_of(ring, 60), in_blocks(60, 7)));
    EXPECT_FALSE(better_placement(std::span<const Edge>(), in_blocks(60, 7)));
}

}  // namespace
}  // namespace chorus
