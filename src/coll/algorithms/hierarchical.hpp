// Collectives across machines: shared memory within each, and only its leader on the network.
// Each costs what its steps within a machine do, plus the same collective among the leaders.
#pragma once

#include "coll/collective.hpp"

namespace chorus::coll {

Task barrier_hierarchical(Collective coll);
Task bcast_hierarchical(Collective coll, Buffer data, Rank root);
Task allgather_hierarchical(Collective coll, Buffer own, Blocks all);

/// These two combine by machine, so they need a commutative operation.
Task reduce_hierarchical(Collective coll, Array input, Array result, Reduction op, Rank root);
Task allreduce_hierarchical(Collective coll, Array input, Array result, Reduction op);

}  // namespace chorus::coll
