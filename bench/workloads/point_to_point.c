/* Messages between two ranks. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stddef.h>

#include "harness.h"
#include "operations.h"

enum { WINDOW = 64, DEPTH = 4096, MANY = 500 };

void pingpong(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        if (rank != i % 2) {
            MPI_Recv(in, bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
            expect(in, bytes, i);
        } else {
            stamp(out, bytes, i);
            MPI_Send(out, bytes, MPI_BYTE, 1 - rank, 0, WORLD);
        }
    }
}

void polled_pingpong(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        MPI_Request request;
        if (rank != i % 2) {
            MPI_Irecv(in, bytes, MPI_BYTE, 1 - rank, 0, WORLD, &request);
        } else {
            stamp(out, bytes, i);
            MPI_Isend(out, bytes, MPI_BYTE, 1 - rank, 0, WORLD, &request);
        }
        for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (rank != i % 2) expect(in, bytes, i);
    }
}

/* A thread's share of a stream. Each lane has tags and memory of its own. */
struct lane {
    long n, bytes;
    int number;
    MPI_Comm comm;
};

/* One operation is WINDOW messages from the first rank to the last, and a reply. A lone rank plays both parts. */
static void* stream_in_lane(void* argument) {
    const struct lane lane = *(const struct lane*)argument;
    MPI_Request requests[2 * WINDOW];
    const long slot = lane.bytes < LINE ? LINE : lane.bytes;
    const int data_tag = 2 * lane.number, reply_tag = data_tag + 1, last = size > 1;
    char *from = out + lane.number * WINDOW * slot, *to = in + lane.number * WINDOW * slot;
    for (long i = 0; i < lane.n; i++) {
        int count = 0;
        for (int k = 0; rank == last && k < WINDOW; k++) {
            MPI_Irecv(to + k * slot, lane.bytes, MPI_BYTE, 0, data_tag, lane.comm, &requests[count++]);
        }
        for (int k = 0; rank == 0 && k < WINDOW; k++) {
            stamp(from + k * slot, lane.bytes, i);
            MPI_Isend(from + k * slot, lane.bytes, MPI_BYTE, last, data_tag, lane.comm, &requests[count++]);
        }
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
        if (rank == last) expect(to, WINDOW * slot, i);
        if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, reply_tag, lane.comm);
        if (rank < last) MPI_Recv(NULL, 0, MPI_BYTE, 1, reply_tag, lane.comm, MPI_STATUS_IGNORE);
    }
    return NULL;
}

void stream(long n, long bytes) { stream_in_lane(&(struct lane){.n = n, .bytes = bytes, .comm = WORLD}); }

/* Binds this thread to the `place`th of the allowed CPUs. Left alone, the kernel may keep new threads on one for long.
 */
static void bind_thread(const cpu_set_t* allowed, int place) {
    int cpu = -1;
    for (int left = place % CPU_COUNT(allowed); left >= 0; left -= CPU_ISSET(cpu, allowed) ? 1 : 0) cpu++;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

/* The threads share the operations, so the figure compares with that of one thread. If they are `apart`, each has a
 * core and a communicator of its own. */
static void stream_in_lanes(long n, long bytes, int count, int apart) {
    cpu_set_t allowed;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    struct lane lanes[count];
    pthread_t threads[count];
    for (int k = 0; k < count; k++) {
        lanes[k] = (struct lane){.n = (n + k) / count, .bytes = bytes, .number = k, .comm = WORLD};
        if (apart) MPI_Comm_dup(WORLD, &lanes[k].comm);
    }
    for (int k = count - 1; k >= 0; k--) {
        if (apart) bind_thread(&allowed, rank * count + k); /* A new thread inherits that. */
        if (k > 0) CHECK(pthread_create(&threads[k], NULL, stream_in_lane, &lanes[k]) == 0);
    }
    stream_in_lane(&lanes[0]);
    for (int k = 1; k < count; k++) pthread_join(threads[k], NULL);
    for (int k = 0; apart && k < count; k++) MPI_Comm_free(&lanes[k].comm);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

void stream_in_two_threads(long n, long bytes) { stream_in_lanes(n, bytes, 2, 0); }
void stream_in_threads(long n, long count) { stream_in_lanes(n, 8, count, 1); }

/* Messages arrive in the reverse of the order in which their receives were posted. */
void deep_match(long n, long bytes) {
    static MPI_Request requests[DEPTH];
    int* got = (int*)in;
    (void)bytes;
    for (long i = 0; i < n; i++) {
        for (int k = 0; rank == 1 && k < DEPTH; k++) MPI_Irecv(&got[k], 1, MPI_INT, 0, k, WORLD, &requests[k]);
        MPI_Barrier(WORLD);
        for (int k = DEPTH - 1; rank == 0 && k >= 0; k--) MPI_Send(&(int){k + i}, 1, MPI_INT, 1, k, WORLD);
        if (rank == 1) MPI_Waitall(DEPTH, requests, MPI_STATUSES_IGNORE);
        for (int k = 0; rank == 1 && k < DEPTH; k++) CHECK(got[k] == k + i);
    }
}

/* One operation is MANY messages, which MPI_Waitany completes. They are sent in the order that `stride` steps through.
 */
static void wait_for_any(long n, int stride) {
    MPI_Request requests[MANY];
    int* got = (int*)in;
    for (long i = 0; i < n; i++) {
        for (int k = 0; rank == 1 && k < MANY; k++) MPI_Irecv(&got[k], 1, MPI_INT, 0, k, WORLD, &requests[k]);
        MPI_Barrier(WORLD);
        for (int step = 0; step < MANY; step++) {
            int k = step * stride % MANY;
            if (rank == 0) MPI_Send(&(int){k + i}, 1, MPI_INT, 1, k, WORLD);
            if (rank != 1) continue;
            MPI_Waitany(MANY, requests, &k, MPI_STATUS_IGNORE);
            CHECK(got[k] == k + i);
        }
    }
}

void waitany_forward(long n, long bytes) {
    (void)bytes;
    wait_for_any(n, 1);
}

void waitany_backward(long n, long bytes) {
    (void)bytes;
    wait_for_any(n, MANY - 1);
}

void waitany_scattered(long n, long bytes) {
    (void)bytes;
    wait_for_any(n, 309); /* Prime to MANY, and near its golden section. */
}

/* Every fourth double, on both sides. */
void strided(long n, long bytes) {
    const long count = bytes / 8, last = 4 * (count - 1);
    MPI_Datatype column;
    MPI_Type_vector(count, 1, 4, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    double *from = (double*)out, *to = (double*)in;
    for (long i = 0; i < n; i++) {
        if (rank != i % 2) {
            MPI_Recv(to, 1, column, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
            CHECK(to[0] == i && to[last] == -i);
        } else {
            from[0] = i;
            from[last] = -i;
            MPI_Send(from, 1, column, 1 - rank, 0, WORLD);
        }
    }
    MPI_Type_free(&column);
}
