/* Messages between two ranks. */
#include <pthread.h>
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

/* One operation is WINDOW messages and a reply. Each lane has tags and memory of its own. */
static void stream_in_lane(long n, long bytes, int lane) {
    MPI_Request requests[WINDOW];
    const long slot = bytes < LINE ? LINE : bytes;
    const int data_tag = 2 * lane, reply_tag = data_tag + 1;
    char* slots = (rank == 1 ? in : out) + lane * WINDOW * slot;
    for (long i = 0; i < n; i++) {
        for (int k = 0; k < WINDOW; k++) {
            if (rank == 1) {
                MPI_Irecv(slots + k * slot, bytes, MPI_BYTE, 0, data_tag, WORLD, &requests[k]);
            } else {
                stamp(slots + k * slot, bytes, i);
                MPI_Isend(slots + k * slot, bytes, MPI_BYTE, 1, data_tag, WORLD, &requests[k]);
            }
        }
        MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        if (rank == 1) {
            expect(slots, WINDOW * slot, i);
            MPI_Send(NULL, 0, MPI_BYTE, 0, reply_tag, WORLD);
        } else {
            MPI_Recv(NULL, 0, MPI_BYTE, 1, reply_tag, WORLD, MPI_STATUS_IGNORE);
        }
    }
}

void stream(long n, long bytes) { stream_in_lane(n, bytes, 0); }

struct share {
    long n, bytes;
};

static void* stream_in_second_lane(void* argument) {
    const struct share* share = argument;
    stream_in_lane(share->n, share->bytes, 1);
    return NULL;
}

/* The threads do half of the operations each, so the figure compares with that of one thread. */
void stream_in_two_threads(long n, long bytes) {
    pthread_t second;
    struct share share = {n / 2, bytes};
    CHECK(pthread_create(&second, NULL, stream_in_second_lane, &share) == 0);
    stream(n - share.n, bytes);
    pthread_join(second, NULL);
}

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
