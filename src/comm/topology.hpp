// Process topologies: grids and graphs, and each rank's neighbours in them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/basics.hpp"
#include "generated/constants.hpp"

namespace chorus {

/// Ranks count along the last dimension first.
struct Grid {
    std::vector<int> dimensions;
    std::vector<bool> periodic;

    [[nodiscard]] int dimension_count() const { return static_cast<int>(dimensions.size()); }
    [[nodiscard]] std::vector<int> coordinates_of(Rank rank) const;

    /// Wraps around where periodic; elsewhere, a coordinate out of range gives proc_null.
    [[nodiscard]] Rank rank_at(std::span<const int> coordinates) const;
    [[nodiscard]] Rank shifted(Rank rank, int dimension, Count distance) const;
};

/// A whole graph, as MPI_Graph_create takes it.
struct Graph {
    std::vector<int> index;  ///< Where each node's edges end.
    std::vector<Rank> edges;

    [[nodiscard]] std::span<const Rank> neighbors_of(Rank rank) const {
        return {edges.data() + (rank > 0 ? index[rank - 1] : 0), edges.data() + index[rank]};
    }
};

struct Adjacency {
    std::vector<Rank> ranks;
    std::vector<int> weights;  ///< Empty if the graph has none.
    [[nodiscard]] int degree() const { return static_cast<int>(ranks.size()); }
};

struct RelayPlan;

struct Topology {
    Topology(Grid shape, Rank rank);
    Topology(Graph shape, Rank rank);
    Topology(Adjacency sources, Adjacency destinations, bool weighted)
        : kind(TopologyKind::dist_graph),
          sources(std::move(sources)),
          destinations(std::move(destinations)),
          weighted(weighted) {}

    TopologyKind kind;
    Grid grid;
    Graph graph;
    Adjacency sources;  ///< For every kind, in the order of the neighbourhood collectives.
    Adjacency destinations;
    bool weighted = false;

    /// This process's rank before a grid was reordered, if that differs. Kept until the first MPI_Cart_coords.
    mutable Rank former_rank = undefined;

    /// How the neighbourhood collectives bundle blocks by node, if they do. Set once, by the constructor's last step.
    mutable std::shared_ptr<const RelayPlan> relay_plan;
};

/// `factors` numbers, largest first, whose product is `number` and which are as close together as can be.
std::vector<int> balanced_factors(int number, int factors);

}  // namespace chorus
