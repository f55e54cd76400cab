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

/// Collective, and waits for all members. It says no on one node, if any rank does not ask, or if their `edges` come
/// to more than can be placed. The ranks should all ask alike, but other MPIs do not mind if they differ.
bool agree_to_reorder(Comm& parent, bool asked, Count edges = 0);

}  // namespace chorus
