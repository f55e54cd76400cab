// Placing the vertices of a graph on nodes, so that little traffic passes between nodes.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "comm/topology.hpp"

namespace chorus {

struct Edge {
    Rank source;
    Rank destination;
    int weight;
};

/// The node of each vertex. Nodes are numbered from 0, and each has a vertex.
using Placement = std::vector<int>;

/// One in which every node has as many vertices as in `present`, or nothing unless that has less traffic between nodes.
/// For E edges on N nodes, it takes time in E log E log N.
std::optional<Placement> better_placement(std::span<const Edge> edges, const Placement& present);

/// For each node, how many vertices the nodes before it have; and at the end, how many all have.
inline std::vector<int> node_starts(const Placement& placement) {
    std::vector<int> starts(std::ranges::max(placement) + 2);
    for (const int node : placement) ++starts[node + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return starts;
}

}  // namespace chorus
