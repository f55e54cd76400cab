// Making communicators that have a topology. A rank that is left out gets null.
//
// With `reorder`, processes may get new ranks, so that neighbours share nodes. The topology is one of ranks: a process
// gets the neighbours that were given for its new rank.
#pragma once

#include "comm/comm.hpp"
#include "construct/placement.hpp"

namespace chorus {

/// The first `size` ranks make up the grid.
Ref<Comm> create_grid(Comm& parent, Grid grid, int size, bool reorder = false);
Ref<Comm> create_subgrid(Comm& parent, const std::vector<bool>& kept_dimensions);
Ref<Comm> create_graph(Comm& parent, Graph graph);
Ref<Comm> create_distributed_graph(Comm& parent, Adjacency sources, Adjacency destinations, bool weighted,
                                   bool reorder);

/// Any rank may name any edge. Both its ends are told.
Ref<Comm> create_distributed_graph(Comm& parent, std::span<const Edge> edges, bool weighted, bool reorder = false);

}  // namespace chorus
