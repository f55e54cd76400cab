/* Operations that make communicators or windows. */
#include <unistd.h>

#include "harness.h"
#include "operations.h"

static MPI_Comm ring = MPI_COMM_NULL, web = MPI_COMM_NULL;
static MPI_Win win = MPI_WIN_NULL;

void free_objects(void) {
    if (ring != MPI_COMM_NULL) MPI_Comm_free(&ring);
    if (web != MPI_COMM_NULL) MPI_Comm_free(&web);
    if (win != MPI_WIN_NULL) MPI_Win_free(&win);
    free_many_communicators();
}

/* A ring, as a distributed graph. */
void halo(long n, long bytes) {
    const int near[2] = {(rank + size - 1) % size, (rank + 1) % size}, unit[2] = {1, 1};
    const int counts[2] = {bytes, bytes}, at[2] = {0, bytes};
    if (ring == MPI_COMM_NULL) {
        MPI_Dist_graph_create_adjacent(WORLD, 2, near, unit, 2, near, unit, MPI_INFO_NULL, 0, &ring);
    }
    for (long i = 0; i < n; i++) {
        MPI_Request request;
        stamp(out, 2 * bytes, i + rank);
        MPI_Ineighbor_alltoallv(out, counts, at, MPI_BYTE, in, counts, at, MPI_BYTE, ring, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int k = 0; k < 2; k++) expect(in + at[k], bytes, i + near[k]);
    }
}

/* Nine partners all over the job, as in a sparse matrix. Several share a node. */
enum { EDGES = 9 };
static int hop_of(int edge) { return 1 + edge * (size - 1) / EDGES; }

void sparse_halo(long n, long bytes) {
    int to[EDGES], from[EDGES], unit[EDGES], counts[EDGES], at[EDGES];
    for (int k = 0; k < EDGES; k++) {
        const int hop = hop_of(k);
        to[k] = (rank + hop) % size;
        from[k] = (rank + size - hop) % size;
        unit[k] = 1;
        counts[k] = bytes - 8 * k;
        at[k] = k * bytes;
    }
    if (web == MPI_COMM_NULL) {
        MPI_Dist_graph_create_adjacent(WORLD, EDGES, from, unit, EDGES, to, unit, MPI_INFO_NULL, 0, &web);
    }
    for (long i = 0; i < n; i++) {
        MPI_Request request;
        for (int k = 0; k < EDGES; k++) stamp(out + at[k], counts[k], i + rank + k);
        MPI_Ineighbor_alltoallv(out, counts, at, MPI_BYTE, in, counts, at, MPI_BYTE, web, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int k = 0; k < EDGES; k++) expect(in + at[k], counts[k], i + from[k] + k);
    }
}

double microseconds_beside_late_rank(long bytes) {
    enum { CALLS = 20, LATE_MICROSECONDS = 20000 };
    int needs_rank_0 = rank == 0;
    for (int k = 0; k < EDGES; k++) needs_rank_0 |= rank == hop_of(k);
    sparse_halo(2, bytes);
    double total = 0;
    for (int call = 0; call < CALLS; call++) {
        MPI_Barrier(WORLD);
        if (rank == 0) usleep(LATE_MICROSECONDS);
        const double start = MPI_Wtime();
        sparse_halo(1, bytes);
        if (!needs_rank_0) total += MPI_Wtime() - start;
    }
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return total / CALLS * 1e6;
}

void split(long n, long bytes) {
    (void)bytes;
    for (long i = 0; i < n; i++) {
        MPI_Comm reversed;
        int mine;
        MPI_Comm_split(WORLD, 0, -rank, &reversed);
        MPI_Comm_rank(reversed, &mine);
        CHECK(mine == size - 1 - rank);
        MPI_Comm_free(&reversed);
    }
}

/* A library makes its own communicator, uses it once, and frees it. */
void duplicate(long n, long bytes) {
    (void)bytes;
    for (long i = 0; i < n; i++) {
        MPI_Comm own;
        int total = 0;
        MPI_Comm_dup(WORLD, &own);
        MPI_Allreduce(&(int){1}, &total, 1, MPI_INT, MPI_SUM, own);
        CHECK(total == size);
        MPI_Comm_free(&own);
    }
}

/* Accept, connect, merge and free. */
void join(long n, long bytes) {
    char port[MPI_MAX_PORT_NAME] = "";
    (void)bytes;
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, WORLD);
    for (long i = 0; i < n; i++) {
        MPI_Comm inter, merged;
        int total = 0;
        (rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter);
        MPI_Intercomm_merge(inter, rank, &merged);
        MPI_Allreduce(&(int){1}, &total, 1, MPI_INT, MPI_SUM, merged);
        CHECK(total == 2);
        MPI_Comm_free(&merged);
        MPI_Comm_free(&inter);
    }
    if (rank == 0) MPI_Close_port(port);
}

/* Rank 0 counts in rank 1's window. */
void fetch_add(long n, long bytes) {
    static long done;
    (void)bytes;
    if (win == MPI_WIN_NULL) {
        long* counter;
        MPI_Win_allocate(sizeof(long), sizeof(long), MPI_INFO_NULL, WORLD, &counter, &win);
        *counter = done = 0;
        MPI_Barrier(WORLD);
    }
    if (rank == 0) {
        MPI_Win_lock_all(0, win);
        for (long i = 0; i < n; i++, done++) {
            long before;
            MPI_Fetch_and_op(&(long){1}, &before, MPI_LONG, 1, 0, MPI_SUM, win);
            MPI_Win_flush(1, win);
            CHECK(before == done);
        }
        MPI_Win_unlock_all(win);
    }
    MPI_Barrier(WORLD);
}

/* Each rank puts a word to the one half the job away. Making the window is part of the time. */
void fence(long n, long bytes) {
    static long cells[2];
    MPI_Win window;
    (void)bytes;
    MPI_Win_create(cells, sizeof cells, sizeof *cells, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    for (long i = 0; i < n; i++) {
        MPI_Put(&i, 1, MPI_LONG, (rank + size / 2) % size, i % 2, 1, MPI_LONG, window);
        MPI_Win_fence(0, window);
        CHECK(cells[i % 2] == i);
    }
    MPI_Win_free(&window);
}
