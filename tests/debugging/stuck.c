/* An MPI program that hangs or fails in the way that its first argument names. Tests find a line by its comment. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank;
static int size;
static const char* argument = "";
static char big[1 << 20];

static int left(void) { return (rank + size - 1) % size; }
static int right(void) { return (rank + 1) % size; }

static void receive(int source, int tag, MPI_Comm comm) {
    MPI_Recv(big, sizeof big, MPI_BYTE, source, tag, comm, MPI_STATUS_IGNORE); /* receive */
}

static void send_short(int dest, int tag, MPI_Comm comm) { MPI_Send(&rank, 1, MPI_INT, dest, tag, comm); }

static void say_ready(void) {
    printf("ready %d %d\n", rank, getpid());
    fflush(stdout);
}

/* The test lets a rank go on by making the file that the second argument names. */
static int released(void) { return access(argument, F_OK) == 0; }
static void await_release(void) {
    while (!released()) usleep(10000);
}

/* Deadlocks. */

static void ring(void) { receive(left(), 7, MPI_COMM_WORLD); /* ring */ }

static void ring_after_traffic(void) {
    for (int bytes = 0; bytes <= (int)sizeof big; bytes = 4 * bytes + 1) {
        MPI_Sendrecv_replace(big, bytes, MPI_BYTE, right(), 0, left(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    ring();
}

static void own_tags(void) { receive(left(), rank, MPI_COMM_WORLD); }

static void long_sends(void) { MPI_Send(big, sizeof big, MPI_BYTE, right(), 3, MPI_COMM_WORLD); /* send */ }

static void wrong_tag(void) {
    rank == 0 ? send_short(1, 41, MPI_COMM_WORLD) : receive(0, 42, MPI_COMM_WORLD); /* wrong tag */
}

static void wrong_rank(void) {
    if (rank == 0) send_short(2, 5, MPI_COMM_WORLD);
    if (rank == 1) receive(0, 5, MPI_COMM_WORLD);
}

static void wrong_comm(void) {
    MPI_Comm other;
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    MPI_Comm_set_name(other, argument);
    rank == 0 ? send_short(1, 5, MPI_COMM_WORLD) : receive(0, 5, other);
}

static void missing(void) {
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Barrier(reversed);
    if (rank == 2) receive(size - 1, 1, reversed);
    MPI_Allreduce(MPI_IN_PLACE, big, 1, MPI_INT, MPI_SUM, reversed); /* allreduce */
}

static void two_roots(void) { MPI_Gather(big, 100000, MPI_BYTE, big + 100000, 100000, MPI_BYTE, rank, MPI_COMM_WORLD); }

static void requests(void) {
    MPI_Request all[3];
    MPI_Irecv(big, 1, MPI_BYTE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &all[0]);
    MPI_Issend(big + 1, 1, MPI_BYTE, right(), 2, MPI_COMM_WORLD, &all[1]);
    all[2] = MPI_REQUEST_NULL;
    int index = 0;
    if (rank == 1) MPI_Waitany(3, all, &index, MPI_STATUS_IGNORE);
    MPI_Ibarrier(MPI_COMM_WORLD, &all[2]);
    MPI_Waitall(3, all, MPI_STATUSES_IGNORE);
}

static void probe(void) { MPI_Probe(left(), MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static MPI_Win make_window(void) {
    MPI_Win window;
    MPI_Win_create(big, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    return window;
}

static void crossed_locks(void) {
    MPI_Win window = make_window();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right(), 0, window);
    MPI_Win_unlock(right(), window);
}

static void lone_fence(void) {
    MPI_Win window = make_window();
    rank == 0 ? (void)MPI_Win_fence(0, window) : ring();
}

static MPI_File open_file(void) {
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, argument, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    return file;
}

static void lone_write(void) {
    MPI_File file = open_file();
    rank == 0 ? (void)MPI_File_write_all(file, big, 1, MPI_BYTE, MPI_STATUS_IGNORE) : ring();
}

static void* idle(void* unused) {
    for (;;) pause();
    return unused;
}

static void* receive_from_left(void* unused) {
    receive(left(), 8, MPI_COMM_WORLD);
    return unused;
}

static void* end_when_released(void* unused) {
    await_release();
    return unused;
}

static void* send_when_released(void* unused) {
    await_release();
    send_short(right(), 7, MPI_COMM_WORLD);
    return unused;
}

static void ring_beside(void* (*work)(void*)) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    ring();
    pthread_join(thread, NULL);
}

static void idle_thread(void) { ring_beside(idle); }
static void blocked_thread(void) { ring_beside(receive_from_left); }
static void ending_thread(void) { ring_beside(end_when_released); }

/* Jobs that only look deadlocked, and finish once they are released. */

static void sending_thread(void) { ring_beside(send_when_released); }

static void slow(void) {
    say_ready();
    if (rank == 0) await_release();
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 1 is stopped or cut off before the release, so that a message which it cannot see is all that keeps the job
 * alive. */
static void relay(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    say_ready();
    if (rank == 0) await_release();
    if (rank == 1) ring();
    send_short(right(), 7, MPI_COMM_WORLD);
    if (rank == 0) ring();
}

/* The test holds a lock on the file, which an atomic write waits for. */
static void slow_write(void) {
    MPI_File file = open_file();
    MPI_File_set_atomicity(file, 1);
    say_ready();
    MPI_File_write_at_all(file, rank, big, 1, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static MPI_Request generalized_request;

static void* complete_when_released(void* unused) {
    await_release();
    MPI_Grequest_complete(generalized_request);
    return unused;
}

static void generalized(void) {
    MPI_Grequest_start(NULL, NULL, NULL, NULL, &generalized_request);
    MPI_Request copy = generalized_request;
    pthread_t thread;
    pthread_create(&thread, NULL, complete_when_released, NULL);
    MPI_Wait(&copy, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);
}

static void open_port(void) {
    char port[MPI_MAX_PORT_NAME];
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    ring();
}

static void spawn_slow_child(void) {
    char* arguments[] = {"child", (char*)argument, NULL};
    char program[4096] = {0};
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Comm child;
    MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &child, MPI_ERRCODES_IGNORE);
    if (rank == 0) receive(0, 7, child);
    MPI_Comm_disconnect(&child);
}

static void child(void) {
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    await_release();
    send_short(0, 7, parent);
    MPI_Comm_disconnect(&parent);
}

static void ring_after_spawning(void) {
    spawn_slow_child();
    ring();
}

/* A token goes round with pauses, so that at any moment all ranks but one are blocked, and each for long. */
static void token(void) {
    for (int lap = 0; lap < 300; ++lap) {
        if (rank != 0 || lap > 0) ring();
        if (lap % 100 == 0) usleep(50000);
        if (right() != 0 || lap < 299) send_short(right(), 7, MPI_COMM_WORLD);
    }
}

static void assorted(void) {
    MPI_Request request;
    MPI_Irecv(big, 1, MPI_BYTE, 0, 9, MPI_COMM_WORLD, &request);
    say_ready();
    for (volatile unsigned spins = 0; rank == 0; ++spins) {}
    for (int done = 0; rank == 1; usleep(1000)) MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* test */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void probe_once(void) {
    int found = 0;
    MPI_Iprobe(left(), 9, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE); /* iprobe */
}

/* Rank 0 polls without a pause and rank 1 with one, while the others block. */
static void poll_in_vain(void) {
    while (rank < 2 && !released()) {
        for (int i = 0; i < (rank == 0 ? 1000 : 1); ++i) probe_once();
        if (rank == 1) usleep(10000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* These calls poll twice when the array is long. */
static void poll_many_in_vain(void) {
    enum { count = 20 };
    MPI_Request requests[count];
    int indices[count];
    for (int i = 0; i < count; ++i) MPI_Irecv(NULL, 0, MPI_INT, left(), 9, MPI_COMM_WORLD, &requests[i]);
    for (int found = 0; !released(); usleep(1000)) {
        if (rank == 0) MPI_Testsome(count, requests, &found, indices, MPI_STATUSES_IGNORE);
        if (rank == 1) MPI_Testany(count, requests, indices, &found, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < count; ++i) MPI_Cancel(&requests[i]);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

/* Rank 0 only polls and sends, until it tells rank 1, which only polls and receives, to stop. */
static void poll_beside_traffic(void) {
    say_ready();
    for (int stop = 0, found = 0; !stop; usleep(1000)) {
        probe_once();
        if (rank == 0) {
            stop = released();
            MPI_Send(&stop, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
            if (found) MPI_Recv(&stop, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

static void poll_between_work(void) {
    say_ready();
    while (!released()) {
        for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 200;) {}
        probe_once();
    }
}

/* Failures. */

static void bad_rank(void) { MPI_Send(&rank, 1, MPI_INT, size, 0, MPI_COMM_WORLD); /* bad rank */ }

static void abort_last(void) {
    if (rank == size - 1) MPI_Abort(MPI_COMM_WORLD, 9); /* abort */
    ring();
}

/* All outlive mpiexec's SIGTERM, and fail in one of two ways. */
static void abort_all(void) {
    signal(SIGTERM, SIG_IGN);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Abort(MPI_COMM_WORLD, rank % 2 == 0 ? 4 : 260); /* abort all */
}

/* All have a connection to the last rank when it dies, and outlive mpiexec's SIGTERM for long enough to miss it. */
static void crash(void) {
    signal(SIGTERM, SIG_IGN);
    MPI_Request request;
    for (int other = 0; other < size; ++other) {
        MPI_Isend(NULL, 0, MPI_BYTE, other, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
    for (int other = 0; other < size; ++other) receive(other, 0, MPI_COMM_WORLD);
    say_ready();
    ring();
}

#if MPI_VERSION >= 4
/* Each rank has a session of its own, and rank 0 leaves with a message to rank 1 that has the wrong tag. */
static int leave_early(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    rank == 0 ? send_short(1, 41, comm) : receive(0, 42, comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    say_ready();
    await_release();
    return 0;
}
#endif

#define MODE(name) {#name, name}

static const struct {
    const char* name;
    void (*run)(void);
} modes[] = {
    MODE(ring),
    MODE(ring_after_traffic),
    MODE(own_tags),
    MODE(long_sends),
    MODE(wrong_tag),
    MODE(wrong_rank),
    MODE(wrong_comm),
    MODE(missing),
    MODE(two_roots),
    MODE(requests),
    MODE(probe),
    MODE(idle_thread),
    MODE(blocked_thread),
    MODE(ending_thread),
    MODE(sending_thread),
    MODE(slow),
    MODE(relay),
    MODE(generalized),
    MODE(open_port),
    MODE(spawn_slow_child),
    MODE(child),
    MODE(ring_after_spawning),
    MODE(token),
    MODE(assorted),
    MODE(bad_rank),
    MODE(abort_last),
    MODE(crash),
    MODE(crossed_locks),
    MODE(lone_fence),
    MODE(lone_write),
    MODE(slow_write),
    MODE(abort_all),
    MODE(poll_in_vain),
    MODE(poll_many_in_vain),
    MODE(poll_beside_traffic),
    MODE(poll_between_work),
};

int main(int argc, char** argv) {
    if (argc > 2) argument = argv[2];
#if MPI_VERSION >= 4
    if (strcmp(argv[1], "leave_early") == 0) return leave_early();
#endif
    int provided = 0;
    MPI_Init_thread(&argc, &argv, getenv("MULTIPLE") != NULL ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (size_t i = 0; i < sizeof modes / sizeof modes[0]; ++i) {
        if (strcmp(argv[1], modes[i].name) == 0) modes[i].run(); /* run */
    }
    MPI_Finalize(); /* finalize */
    return 0;
}
