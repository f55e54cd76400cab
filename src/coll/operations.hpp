// The collective operations, and the algorithms that others are built from.
//
// In place, a rank's own buffer is simply its block of the other one. On an intercommunicator, `root` may also be
// `chorus::root` or `proc_null`. Costs in comments are for P ranks and n bytes.
#pragma once

#include "coll/select/catalog.hpp"

namespace chorus::coll {

extern const Catalog<> barrier;
extern const Catalog<Buffer, Rank> bcast;
extern const Catalog<Buffer, Blocks, Rank> gather, gatherv;
extern const Catalog<Blocks, Buffer, Rank> scatter, scatterv;
extern const Catalog<Buffer, Blocks> allgather, allgatherv;
extern const Catalog<Blocks, Blocks> alltoall, alltoallv, alltoallw;
extern const Catalog<Blocks, Blocks> neighbor_allgather, neighbor_allgatherv, neighbor_alltoall, neighbor_alltoallv,
    neighbor_alltoallw;
extern const Catalog<Array, Array, Reduction, Rank> reduce;
extern const Catalog<Array, Array, Reduction> allreduce, scan, exscan;
extern const Catalog<Array, Array, Reduction, Partition> reduce_scatter, reduce_scatter_block;

Task barrier_dissemination(Collective coll);
Task bcast_binomial(Collective coll, Buffer data, Rank root);
Task gather_linear(Collective coll, Buffer own, Blocks all, Rank root);
Task scatter_linear(Collective coll, Blocks all, Buffer own, Rank root);
Task allgather_ring(Collective coll, Buffer own, Blocks all);
Task allgather_bruck(Collective coll, Buffer own, Blocks all);
Task reduce_linear(Collective coll, Array input, Array result, Reduction op, Rank root);
Task reduce_binomial(Collective coll, Array input, Array result, Reduction op, Rank root);
Task reduce_scatter_ring(Collective coll, Array input, Array result, Reduction op, Partition parts);
Task reduce_scatter_pairwise(Collective coll, Array input, Array result, Reduction op, Partition parts);

/// On an intercommunicator: reduces each group's `input` into `result` at rank 0 of the other group.
Task swap_group_totals(Collective coll, Array input, Array result, Reduction op);

}  // namespace chorus::coll
