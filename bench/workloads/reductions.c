/* Sums of doubles, of which one in each cache line is written and checked. */
#include <string.h>

#include "harness.h"
#include "operations.h"

enum { DOUBLES_A_LINE = LINE / sizeof(double) };

static inline void write_terms(char* data, long bytes, long i) {
    for (long k = 0; k < bytes / 8; k += DOUBLES_A_LINE) ((double*)data)[k] = i + rank;
}

static inline void expect_sums_over(int ranks, long bytes, long i) {
    const long sum = ranks * i + ranks * (ranks - 1) / 2;
    for (long k = 0; k < bytes / 8; k += DOUBLES_A_LINE) CHECK(((double*)in)[k] == sum);
}

static inline void expect_sums(long bytes, long i) { expect_sums_over(size, bytes, i); }

void reduce(long n, long bytes) {
    memset(out, 0, bytes);
    for (long i = 0; i < n; i++) {
        write_terms(out, bytes, i);
        MPI_Reduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, i % size, WORLD);
        if (rank == i % size) expect_sums(bytes, i);
    }
}

void allreduce(long n, long bytes) {
    memset(out, 0, bytes);
    for (long i = 0; i < n; i++) {
        write_terms(out, bytes, i);
        MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
        expect_sums(bytes, i);
    }
}

static void add(void* from, void* to, int* count, MPI_Datatype* type) {
    (void)type;
    for (int k = 0; k < *count; k++) ((double*)to)[k] += ((double*)from)[k];
}

void own_op_allreduce(long n, long bytes) {
    MPI_Op op;
    MPI_Op_create(add, 1, &op);
    memset(out, 0, bytes);
    for (long i = 0; i < n; i++) {
        write_terms(out, bytes, i);
        MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, op, WORLD);
        expect_sums(bytes, i);
    }
    MPI_Op_free(&op);
}

static MPI_Comm many[1000];
static size_t made;

/* All have been used, and the one that is timed is the last. */
void allreduce_on_many_communicators(long n, long bytes) {
    memset(out, 0, bytes);
    for (; made < COUNT(many); made++) {
        MPI_Comm_dup(WORLD, &many[made]);
        MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, many[made]);
    }
    for (long i = 0; i < n; i++) {
        write_terms(out, bytes, i);
        MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, many[made - 1]);
        expect_sums(bytes, i);
    }
}

void free_many_communicators(void) {
    while (made > 0) MPI_Comm_free(&many[--made]);
}

void iallreduce(long n, long bytes) {
    memset(out, 0, bytes);
    for (long i = 0; i < n; i++) {
        MPI_Request request;
        write_terms(out, bytes, i);
        MPI_Iallreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect_sums(bytes, i);
    }
}

void reduce_scatter_block(long n, long bytes) {
    memset(out, 0, size * bytes);
    for (long i = 0; i < n; i++) {
        for (int peer = 0; peer < size; peer++) write_terms(out + peer * bytes, bytes, i + peer);
        MPI_Reduce_scatter_block(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
        expect_sums(bytes, i + rank);
    }
}

void scan(long n, long bytes) {
    memset(out, 0, bytes);
    for (long i = 0; i < n; i++) {
        write_terms(out, bytes, i);
        MPI_Scan(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
        expect_sums_over(rank + 1, bytes, i);
        MPI_Barrier(WORLD); /* Or the first ranks would run ahead. */
    }
}
