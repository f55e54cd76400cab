// Placing grids and graphs on nodes.
#include "construct/placement.hpp"

#include <gtest/gtest.h>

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

        const std::vector<Edge> plain = edges_of(grid, cells);
        std::vector<Edge> weighted(below(3 * cells));
        for (Edge& edge : weighted) edge = {below(cells), below(cells), below(2) == 0 ? below(3) : INT_MAX};
        const auto check = [&](std::span<const Edge> edges, const std::optional<Placement>& better) {
            if (!better) return;
            ++improved;
            EXPECT_EQ(node_starts(*better), node_starts(present)) << seed;
            EXPECT_LT(weight_cut(edges, *better), weight_cut(edges, present)) << seed;
        };
        check(plain, better_placement(grid, present));
        check(weighted, better_placement(weighted, present));
    }
    EXPECT_GT(improved, 300);
}

TEST(Placement, FindsCubesForANumberOfNodesThatIsNoPowerOfTwo) {
    const Grid grid{{6, 6, 6}, {true, true, true}};
    const Placement present = in_blocks(216, 8);
    EXPECT_EQ(weight_cut(edges_of(grid, 216), better_placement(grid, present).value_or(present)), 27 * 12);
}

TEST(Placement, LeavesAloneWhatCannotBeBettered) {
    const Grid ring{{60}, {true}};
    EXPECT_FALSE(better_placement(ring, in_blocks(60, 7)));
    EXPECT_FALSE(better_placement(edges_of(ring, 60), in_blocks(60, 7)));
    EXPECT_FALSE(better_placement(Grid{{6, 10}, {false, false}}, in_blocks(60, 1)));
    EXPECT_FALSE(better_placement(std::span<const Edge>(), in_blocks(60, 7)));
}

}  // namespace
}  // namespace chorus
