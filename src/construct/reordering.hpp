// New orders for the ranks of a communicator, in which the neighbours in a topology share nodes.
//
// An order lists, for each new rank, the process's rank in the parent.
#pragma once

#include "comm/comm.hpp"
#include "construct/placement.hpp"

namespace chorus {

/// One rank places a whole graph, which at this size takes it a few seconds.
inline constexpr Count most_edges_to_reorder = Count{1} << 21;

/// Of the first `size` ranks. It needs no messages.
RangeList order_for_grid(const Comm& parent, const Grid& grid, int size);

/// Collective. Each rank gives the edges that leave its own vertex.
RangeList order_for_graph(Comm& parent, const Adjacency& destinations);

// These are collective, and wait for all members. They say no on one node, or if any rank does not ask. The ranks
// should all ask alike, and give the same grid, but other MPIs do not mind if they differ.

/// Also no if the grids differ, because each rank works out the order from its own.
bool agree_to_reorder(Comm& parent, bool asked, const Grid& grid);

/// Also no if the ranks' `edges` come to more than can be placed.
bool agree_to_reorder(Comm& parent, bool asked, Count edges);

}  // namespace chorus
