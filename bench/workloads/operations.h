/* The operations that cases.c times. Each runs `n` times, checks what it received, and aborts if that is wrong. */
#pragma once

typedef void Operation(long n, long bytes);

/* point_to_point.c, for 2 ranks. */
Operation pingpong, polled_pingpong, stream, stream_in_two_threads, stream_in_threads, deep_match, strided;
Operation waitany_forward, waitany_backward, waitany_scattered;

/* exchanges.c. */
Operation exchange, persistent_exchange, solver_step, shift, posted_shift, overlapped_shift, wavefront, probed_shift,
    task_farm;

/* datatypes.c. */
Operation make_column, make_face, make_particles, make_scattered, shift_face, shift_particles, shift_scattered;

/* collectives.c. Where each rank has a block, `bytes` is one block. Roots take turns. */
Operation barrier, bcast, gather, scatter, allgather, alltoall, alltoall_in_place, alltoallv, fan_in, all_pairs;

/* reductions.c: sums of doubles. */
Operation reduce, allreduce, iallreduce, reduce_scatter_block, scan;
Operation own_op_allreduce, allreduce_on_many_communicators;
void free_many_communicators(void);

/* objects.c. What they make on first use, which is outside the timed runs, stays until free_objects. */
Operation halo, sparse_halo, split, duplicate, join, fetch_add, fence;
void free_objects(void);

/* While rank 0 is late, the longest that sparse_halo takes on a rank that needs nothing from it. */
double microseconds_beside_late_rank(long bytes);

/* sparse.c: three ways to send blocks to ranks that do not know of them. */
Operation sparse_exchange, counted_exchange, probed_exchange;
