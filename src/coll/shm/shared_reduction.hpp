// Reducing in a shared area, for reduce, allreduce and reduce-scatter.
#pragma once

#include "coll/select/catalog.hpp"

namespace chorus::coll {

/// As a root: the result goes to every rank.
inline constexpr Rank everyone = any_source;

inline bool wants_result(const Collective& coll, Rank root) { return root == everyone || root == coll.rank(); }

Task reduce_shared(Collective coll, Array input, Array result, Reduction op, Rank root);
Task allreduce_shared(Collective coll, Array input, Array result, Reduction op);
Task reduce_scatter_shared(Collective coll, Array input, Array result, Reduction op, Partition parts);

// These take over if there is no memory for cells. That may differ from run to run, so they give the same bits.
Task reduce_whole_by_messages(Collective coll, Array input, Array result, Reduction op, Rank root);
Task reduce_slices_by_messages(Collective coll, Array input, Array result, Reduction op, Rank root);
Task reduce_parts_by_messages(Collective coll, Array input, Array result, Reduction op, Partition parts);

/// Their last step: each rank has the total of its `own` even part, and `root` gets them all.
Task share_parts(Collective coll, Array own, Array result, Rank root);

}  // namespace chorus::coll
