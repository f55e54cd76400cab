// Long reductions in a shared area. Each rank's part of the array has a cell, and the ranks go round the cells, adding
// their own to each. No input is copied just to be shown, which saves a third of a reduction's memory traffic. But it
// takes P barriers at least, and the order of the operands differs between the parts.
#pragma once

#include "coll/shm/shared_reduction.hpp"

namespace chorus::coll {

bool suits_ring(const Collective& coll, const Array& input, const Reduction& op);

Task reduce_in_ring(const Collective& coll, const Array& input, const Array& result, const Reduction& op, Rank root);
Task reduce_scatter_in_ring(const Collective& coll, const Array& input, const Array& result, const Reduction& op,
                            Partition parts);

}  // namespace chorus::coll
