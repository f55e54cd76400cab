/* The collectives that only move data. */
#include "harness.h"
#include "operations.h"

static void stamp_blocks(long bytes, long first_value) {
    for (int peer = 0; peer < size; peer++) stamp(out + peer * bytes, bytes, first_value + peer);
}

static void expect_blocks(long bytes, long first_value) {
    for (int peer = 0; peer < size; peer++) expect(in + peer * bytes, bytes, first_value + peer);
}

void barrier(long n, long bytes) {
    (void)bytes;
    while (n--) MPI_Barrier(WORLD);
}

void bcast(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        if (rank == i % size) stamp(in, bytes, i);
        MPI_Bcast(in, bytes, MPI_BYTE, i % size, WORLD);
        expect(in, bytes, i);
    }
}

void gather(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        stamp(out, bytes, i + rank);
        MPI_Gather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, i % size, WORLD);
        if (rank == i % size) expect_blocks(bytes, i);
    }
}

void scatter(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        if (rank == i % size) stamp_blocks(bytes, i);
        MPI_Scatter(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, i % size, WORLD);
        expect(in, bytes, i + rank);
    }
}

void allgather(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        stamp(out, bytes, i + rank);
        MPI_Allgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD);
        expect_blocks(bytes, i);
    }
}

void alltoall(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        stamp_blocks(bytes, i + rank);
        MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD);
        expect_blocks(bytes, i + rank);
    }
}

void alltoall_in_place(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        for (int peer = 0; peer < size; peer++) stamp(in + peer * bytes, bytes, i + rank + peer);
        MPI_Alltoall(MPI_IN_PLACE, 0, MPI_BYTE, in, bytes, MPI_BYTE, WORLD);
        expect_blocks(bytes, i + rank);
    }
}

/* 0, 1/2, 1 or 3/2 of `bytes`, by pair. */
static int ragged(int from, int to, long bytes) { return bytes / 2 * ((from + 2 * to + 1) % 4); }

void alltoallv(long n, long bytes) {
    int sent[size], received[size], at[size];
    for (int peer = 0; peer < size; peer++) {
        sent[peer] = ragged(rank, peer, bytes);
        received[peer] = ragged(peer, rank, bytes);
        at[peer] = peer * 2 * bytes;
    }
    for (long i = 0; i < n; i++) {
        for (int peer = 0; peer < size; peer++) stamp(out + at[peer], sent[peer], i + rank);
        MPI_Alltoallv(out, sent, at, MPI_BYTE, in, received, at, MPI_BYTE, WORLD);
        for (int peer = 0; peer < size; peer++) expect(in + at[peer], received[peer], i + peer);
    }
}

/* A gather as programs write it: rank 0 receives from each rank in turn. */
void fan_in(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        stamp(rank == 0 ? in : out, bytes, i + rank);
        if (rank != 0) MPI_Send(out, bytes, MPI_BYTE, 0, 0, WORLD);
        for (int peer = 1; rank == 0 && peer < size; peer++)
            MPI_Recv(in + peer * bytes, bytes, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank == 0) expect_blocks(bytes, i);
        MPI_Barrier(WORLD); /* Or the senders would run ahead. */
    }
}

/* An alltoall as programs write it. */
void all_pairs(long n, long bytes) {
    MPI_Request requests[2 * size];
    for (long i = 0; i < n; i++) {
        stamp_blocks(bytes, i + rank);
        for (int peer = 0; peer < size; peer++)
            MPI_Irecv(in + peer * bytes, bytes, MPI_BYTE, peer, 0, WORLD, &requests[peer]);
        for (int peer = 0; peer < size; peer++)
            MPI_Isend(out + peer * bytes, bytes, MPI_BYTE, peer, 0, WORLD, &requests[size + peer]);
        MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
        expect_blocks(bytes, i + rank);
    }
}
