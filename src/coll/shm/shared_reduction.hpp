// Reducing in a shared area, for reduce, allreduce and reduce-scatter.
#pragma once

#include "coll/select/catalog.hpp"

namespace chorus::coll {

/// As a root: the result goes to every rank.
inline constexpr Rank everyone = any_source;

/// For predefined operations. Combines as reduce_linear does, which takes over if there is no memory for a shared area.
Task reduce_shared(Collective coll, Array input, Array result, Reduction op, Rank root);
Task allreduce_shared(Collective coll, Array input, Array result, Reduction op);

Task reduce_scatter_shared(Collective coll, Array input, Array result, Reduction op, Partition parts);

}  // namespace chorus::coll
