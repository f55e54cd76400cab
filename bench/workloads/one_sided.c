/* Accesses from rank 0 to rank 1, which waits in a barrier.
 * A case is WINDOW-ACCESS-SIZE, or round-trip-SIZE for messages with no window. The figure is the nanoseconds of one
 * access in the best of several batches. */
#include <stddef.h>
#include <string.h>

#include "harness.h"

enum { LONGEST = MiB / sizeof(long), BATCHES = 7 };

static MPI_Win win = MPI_WIN_NULL;
static MPI_Aint start; /* Of rank 1's memory. */
static long data[LONGEST], exposed[LONGEST];

static void round_trip(int count) {
    if (rank == 0) MPI_Send(data, count, MPI_LONG, 1, 0, WORLD);
    MPI_Recv(data, count, MPI_LONG, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(data, count, MPI_LONG, 0, 0, WORLD);
}

static void put(int count) {
    MPI_Put(data, count, MPI_LONG, 1, start, count, MPI_LONG, win);
    MPI_Win_flush(1, win);
}

static void put_stream(int count) {
    for (int i = 1; i < 64; ++i) MPI_Put(data, count, MPI_LONG, 1, start + 8 * i * count, count, MPI_LONG, win);
    put(count);
}

static void get(int count) {
    MPI_Get(data, count, MPI_LONG, 1, start, count, MPI_LONG, win);
    MPI_Win_flush(1, win);
}

static void accumulate(int count) {
    MPI_Accumulate(data, count, MPI_LONG, 1, start, count, MPI_LONG, MPI_SUM, win);
    MPI_Win_flush(1, win);
}

static void fetch_and_add(int count) {
    MPI_Fetch_and_op(data, data + count, MPI_LONG, 1, start, MPI_SUM, win);
    MPI_Win_flush(1, win);
}

static void locked_put(int count) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    MPI_Put(data, count, MPI_LONG, 1, start, count, MPI_LONG, win);
    MPI_Win_unlock(1, win);
}

static void fenced_put(int count) {
    if (rank == 0) MPI_Put(data, count, MPI_LONG, 1, start, count, MPI_LONG, win);
    MPI_Win_fence(0, win);
}

static const struct access {
    const char* name;
    void (*run)(int count);
    enum { NO_EPOCH, LOCK_ALL, FENCE } inside;
    int by_both_ranks;
    long outcome; /* Of an access under LOCK_ALL, with 2 at the origin and 40 at the target. */
} accesses[] = {
    {"round-trip", round_trip, NO_EPOCH, 1, 0},  {"put", put, LOCK_ALL, 0, 2},
    {"64-puts", put_stream, LOCK_ALL, 0, 2},     {"get", get, LOCK_ALL, 0, 40},
    {"accumulate", accumulate, LOCK_ALL, 0, 42}, {"fetch-add", fetch_and_add, LOCK_ALL, 0, 42},
    {"locked-put", locked_put, NO_EPOCH, 0, 0},  {"fenced-put", fenced_put, FENCE, 1, 0},
};

static void check_outcome(struct access access, int count) {
    data[count - 1] = 40;
    put(count);
    data[count - 1] = 2;
    access.run(count);
    if (access.run != get) get(count);
    CHECK(data[count - 1] == access.outcome);
}

static double nanoseconds(struct access access, int count) {
    const int repeats = count < 1024 ? 2000 : 50, takes_part = rank == 0 || access.by_both_ranks;
    double best = 1e9;
    if (access.inside == LOCK_ALL) MPI_Win_lock_all(0, win);
    if (access.inside == FENCE) MPI_Win_fence(0, win);
    for (int batch = 0; batch < BATCHES; ++batch) {
        const double began = MPI_Wtime();
        for (int i = 0; takes_part && i < repeats; ++i) access.run(count);
        const double each = (MPI_Wtime() - began) / repeats;
        best = each < best ? each : best;
        MPI_Barrier(WORLD);
    }
    if (access.inside == LOCK_ALL && rank == 0) check_outcome(access, count);
    if (access.inside == LOCK_ALL) MPI_Win_unlock_all(win);
    return best * 1e9;
}

static void make_named_window(const char** name) {
    start = 0;
    if (take_word(name, "allocated")) {
        void* allocated;
        MPI_Win_allocate(sizeof exposed, 1, MPI_INFO_NULL, WORLD, &allocated, &win);
    } else if (take_word(name, "created")) {
        MPI_Win_create(exposed, sizeof exposed, 1, MPI_INFO_NULL, WORLD, &win);
    } else if (take_word(name, "dynamic")) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
        MPI_Win_attach(win, exposed, sizeof exposed);
        MPI_Get_address(exposed, &start);
        MPI_Bcast(&start, 1, MPI_AINT, 1, WORLD);
    }
}

double measure(const char* name) {
    double figure = -1;
    memset(data, 1, sizeof data); /* Pages that were never written are all one page of zeroes. */
    make_named_window(&name);
    for (size_t i = 0; size == 2 && i < COUNT(accesses); ++i) {
        if (take_word(&name, accesses[i].name)) figure = nanoseconds(accesses[i], take_size(&name) / sizeof(long));
    }
    if (win != MPI_WIN_NULL) MPI_Win_free(&win);
    return figure;
}
