/* The ways in which programs exchange halos and hand out work, on any number of ranks. */
#include <time.h>

#include "harness.h"
#include "operations.h"

static int left(void) { return (rank + size - 1) % size; }
static int right(void) { return (rank + 1) % size; }

static void expect_both_sides(long bytes, long i) {
    expect(in, bytes, i + left());
    expect(in + bytes, bytes, i + right());
}

/* Both neighbours at once, as in LULESH and OpenFOAM. */
static void exchange_in_round(long i, long bytes) {
    MPI_Request requests[4];
    MPI_Irecv(in, bytes, MPI_BYTE, left(), 0, WORLD, &requests[0]);
    MPI_Irecv(in + bytes, bytes, MPI_BYTE, right(), 1, WORLD, &requests[1]);
    stamp(out, bytes, i + rank);
    MPI_Isend(out, bytes, MPI_BYTE, right(), 0, WORLD, &requests[2]);
    stamp(out + bytes, bytes, i + rank);
    MPI_Isend(out + bytes, bytes, MPI_BYTE, left(), 1, WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    expect_both_sides(bytes, i);
}

void exchange(long n, long bytes) {
    for (long i = 0; i < n; i++) exchange_in_round(i, bytes);
}

/* A step of conjugate gradients: that exchange for the product with the matrix, and two dot products. */
void solver_step(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        exchange_in_round(i, bytes);
        for (int product = 0; product < 2; product++) {
            double own = i + product, sum;
            MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
            CHECK(sum == own * size);
        }
    }
}

/* The exchange with persistent requests, as in PETSc's scatters. */
void persistent_exchange(long n, long bytes) {
    MPI_Request requests[4];
    MPI_Recv_init(in, bytes, MPI_BYTE, left(), 0, WORLD, &requests[0]);
    MPI_Recv_init(in + bytes, bytes, MPI_BYTE, right(), 1, WORLD, &requests[1]);
    MPI_Send_init(out, bytes, MPI_BYTE, right(), 0, WORLD, &requests[2]);
    MPI_Send_init(out + bytes, bytes, MPI_BYTE, left(), 1, WORLD, &requests[3]);
    for (long i = 0; i < n; i++) {
        stamp(out, 2 * bytes, i + rank);
        MPI_Startall(4, requests);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        expect_both_sides(bytes, i);
    }
    for (int k = 0; k < 4; k++) MPI_Request_free(&requests[k]);
}

/* One direction at a time, as in GROMACS. */
void shift(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        stamp(out, bytes, i + rank);
        MPI_Sendrecv(out, bytes, MPI_BYTE, right(), 0, in, bytes, MPI_BYTE, left(), 0, WORLD, MPI_STATUS_IGNORE);
        expect(in, bytes, i + left());
    }
}

/* The same with a receive that is posted first and a blocking send, as in LAMMPS. */
void posted_shift(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        MPI_Request request;
        MPI_Irecv(in, bytes, MPI_BYTE, left(), 0, WORLD, &request);
        stamp(out, bytes, i + rank);
        MPI_Send(out, bytes, MPI_BYTE, right(), 0, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(in, bytes, i + left());
    }
}

/* Stands for computing, so it makes no MPI call. */
static void compute(long microseconds) {
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 < microseconds);
}

/* A halo that travels while each rank computes, for 50 or 100 microseconds by turns. */
void overlapped_shift(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        MPI_Request requests[2];
        MPI_Irecv(in, bytes, MPI_BYTE, left(), 0, WORLD, &requests[0]);
        stamp(out, bytes, i + rank);
        MPI_Isend(out, bytes, MPI_BYTE, right(), 0, WORLD, &requests[1]);
        compute((i + rank) % 2 == 0 ? 50 : 100);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        expect(in, bytes, i + left());
    }
}

/* A rank passes its border on and then computes for 100 microseconds, as in a transport sweep. Its neighbour can start
 * only when it has that. One operation is once round the ring. */
void wavefront(long n, long bytes) {
    for (long i = 0; i < n + (rank == 0); i++) {
        MPI_Request request;
        if (rank > 0 || i > 0) {
            MPI_Recv(in, bytes, MPI_BYTE, left(), 0, WORLD, MPI_STATUS_IGNORE);
            expect(in, bytes, i - (rank == 0));
        }
        if (i == n) break;
        stamp(out, bytes, i);
        MPI_Isend(out, bytes, MPI_BYTE, right(), 0, WORLD, &request);
        compute(100);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* The receiver asks for the size first, as mpi4py does for an object. */
void probed_shift(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        MPI_Request request;
        MPI_Message message;
        MPI_Status status;
        int count;
        stamp(out, bytes, i + rank);
        MPI_Isend(out, bytes, MPI_BYTE, right(), 0, WORLD, &request);
        MPI_Mprobe(left(), 0, WORLD, &message, &status);
        MPI_Get_count(&status, MPI_BYTE, &count);
        MPI_Mrecv(in, count, MPI_BYTE, &message, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(in, bytes, i + left());
    }
}

/* Rank 0 answers whoever asks. One operation is a task for each other rank. */
void task_farm(long n, long bytes) {
    for (long i = 0; rank == 0 && i < n * (size - 1); i++) {
        MPI_Status status;
        long wanted;
        MPI_Recv(&wanted, 1, MPI_LONG, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        stamp(out, bytes, wanted);
        MPI_Send(out, bytes, MPI_BYTE, status.MPI_SOURCE, 0, WORLD);
    }
    for (long i = 0; rank != 0 && i < n; i++) {
        MPI_Send(&i, 1, MPI_LONG, 0, rank, WORLD);
        MPI_Recv(in, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        expect(in, bytes, i);
    }
    MPI_Barrier(WORLD); /* Or the next run's questions would be taken for this one's. */
}
