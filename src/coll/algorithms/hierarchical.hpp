// Collectives across nodes, made of steps within each node and steps among one rank of each.
// Each costs what its steps do.
#pragma once

#include "coll/collective.hpp"

namespace chorus::coll {

Task bcast_hierarchical(Collective coll, Buffer data, Rank root);
Task allgather_hierarchical(Collective coll, Buffer own, Blocks all);

/// These two are for blocks of one size.
Task gather_hierarchical(Collective coll, Buffer own, Blocks all, Rank root);
Task scatter_hierarchical(Collective coll, Blocks all, Buffer own, Rank root);

// These combine by node, so they need a commutative operation.
Task reduce_hierarchical(Collective coll, Array input, Array result, Reduction op, Rank root);
Task allreduce_hierarchical(Collective coll, Array input, Array result, Reduction op);

/// A node's ranks each take a part of the array across the network, with their like on the other nodes.
Task allreduce_in_lanes(Collective coll, Array input, Array result, Reduction op);

/// This needs each node's ranks to be consecutive.
Task reduce_scatter_hierarchical(Collective coll, Array input, Array result, Reduction op, Partition parts);

}  // namespace chorus::coll
