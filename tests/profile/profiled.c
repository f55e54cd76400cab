// Usage: profiled MODE [NAME]. A job whose calls are known, on a communicator called NAME.
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size;
static MPI_Comm comm;
static char data[4096], room[4096];

static void odd_place(void);

/// Each rank sends 1000 bytes to its right three times, and 8 to its left once.
static void ring(void) {
    const int right = (rank + 1) % size, left = (rank + size - 1) % size;
    for (int i = 0; i < 3; ++i)
        MPI_Sendrecv(data, 1000, MPI_CHAR, right, 0, room, 1000, MPI_CHAR, left, 0, comm, MPI_STATUS_IGNORE);
    MPI_Request request;
    MPI_Send_init(data, 8, MPI_CHAR, left, 1, comm, &request);
    MPI_Start(&request);
    MPI_Recv(room, 8, MPI_CHAR, right, 1, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    MPI_Gather(data, 4, MPI_CHAR, room, 4, MPI_CHAR, 0, comm);
    odd_place();
}

static void ring_in_a_session(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "ring", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    ring();
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

/// Rank 1 blocks five times for rank 0, which is asleep; then it polls for it.
static void late(void) {
    MPI_Request request;
    for (int i = 0; i < 6 && rank == 0; ++i) {
        MPI_Recv(room, 0, MPI_CHAR, 1, 2, comm, MPI_STATUS_IGNORE);
        usleep(100 * 1000);
        MPI_Send(data, 1, MPI_CHAR, 1, 0, comm);
    }
    if (rank != 1) return;
    for (int i = 0; i < 5; ++i) MPI_Sendrecv(data, 0, MPI_CHAR, 0, 2, room, 1, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Isendrecv(data, 0, MPI_CHAR, 0, 2, room, 1, MPI_CHAR, 0, 0, comm, &request);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void window(void) {
    MPI_Win win;
    MPI_Win_create(room, sizeof room, 1, MPI_INFO_NULL, comm, &win);
    MPI_Win_fence(0, win);
    if (rank == 0) MPI_Put(data, 10, MPI_CHAR, 1, 0, 10, MPI_CHAR, win);
    if (rank == 0) MPI_Get(data + 10, 30, MPI_CHAR, 1, 10, 30, MPI_CHAR, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

static void wrapper(void) { MPI_Barrier(comm); }

/// These two have frames of one size, so the wrapper is at the same depth below either.
static void assemble(void) { wrapper(); }
static void solve(void) { wrapper(); }

/// The other ranks wait for rank 0 in the solver.
static void steps(void) {
    for (int i = 0; i < 3; ++i) {
        assemble();
        if (rank == 0) usleep(50 * 1000);
        solve();
        if (i == 0) solve();
    }
}

/// Each of the 2^depth calls has a path of its own.
static void fork_paths(int depth) {
    int own;
    if (depth == 0) MPI_Comm_rank(comm, &own);
    if (depth > 0) fork_paths(depth - 1);
    if (depth > 0) fork_paths(depth - 1);
}

/// After a ring, rank 1 waits for ever for rank 0, which is blocked too or is `outside` MPI.
static void hang(int outside) {
    ring();
    while (rank == 0 && outside) pause();
    MPI_Probe(1 - rank, 9, comm, MPI_STATUS_IGNORE);
}

static void* many_calls(void* unused) {
    for (int i = 0, own; i < 5000; ++i) MPI_Comm_rank(comm, &own);
    return unused;
}

int main(int argc, char** argv) {
    const char* mode = argv[1];
    int provided;
    const int threaded = strcmp(mode, "threads") == 0 || strcmp(mode, "deadlock") == 0;
    MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (argc > 2) MPI_Comm_set_name(comm, argv[2]);
    if (strcmp(mode, "ring") == 0 || strcmp(mode, "again") == 0) ring();
    if (strcmp(mode, "late") == 0) late();
    if (strcmp(mode, "steps") == 0) steps();
    if (strcmp(mode, "many_paths") == 0) fork_paths(14);
    if (strcmp(mode, "deadlock") == 0 || strcmp(mode, "endless") == 0) hang(strcmp(mode, "endless") == 0);
    if (strcmp(mode, "window") == 0) window();
    if (strcmp(mode, "abort") == 0) MPI_Abort(comm, 3);
    if (strcmp(mode, "threads") == 0) {
        pthread_t other;
        pthread_create(&other, NULL, many_calls, NULL);
        many_calls(NULL);
        pthread_join(other, NULL);
    }
    MPI_Comm_free(&comm);
    MPI_Finalize();
    if (strcmp(mode, "again") == 0 || strcmp(mode, "pthread_exit") == 0) ring_in_a_session();
    if (strcmp(mode, "pthread_exit") == 0) pthread_exit(NULL);
}

#line 1 "<img src=x onerror=document.title='hacked'>\"&amp;<!--<script>.c"
static void odd_place(void) { MPI_Allreduce(data, room, 2, MPI_INT, MPI_SUM, comm); }
