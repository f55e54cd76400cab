// Making communicators that have a topology. Ranks keep their order. One that is left out gets null.
#pragma once

#include "comm/comm.hpp"

namespace chorus {

/// The first `size` ranks make up the grid.
Ref<Comm> create_grid(Comm& parent, Grid grid, int size);
Ref<Comm> create_subgrid(Comm& parent, const std::vector<bool>& kept_dimensions);
Ref<Comm> create_graph(Comm& parent, Graph graph);
Ref<Comm> create_distributed_graph(Comm& parent, Adjacency sources, Adjacency destinations, bool weighted);

struct Edge {
    Rank source;
    Rank destination;
    int weight;
};

/// Any rank may name any edge. Both its ends are told.
Ref<Comm> create_distributed_graph(Comm& parent, std::span<const Edge> edges, bool weighted);

}  // namespace chorus
