/* The simplest ways to do some of the yardstick's rows with no MPI in the way. The best is the "bare" column.
 * Usage: floor ROW...   Prints, for each way to do each row: the row, microseconds an operation, and the way. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <limits.h>
#include <linux/futex.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lines.h"

enum { RING = 256 * KiB, SLOTS = 64 };
typedef struct {
    _Alignas(128) atomic_long value;
} Line;
static struct {
    Line slot[2][SLOTS], produced[2], consumed[2], arrived, released;
    _Alignas(4096) char ring[2][RING];
    pid_t pid[2];
    int port;
}* shared;

typedef struct Way {
    const char *row, *name;
    int ranks;
    long operations;
    void (*step)(long i, const struct Way* way);
    long bytes, part;
} Way;

static int me, ranks;
static _Alignas(4096) char out[4 * MiB], in[4 * MiB];

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e6 + t.tv_nsec / 1e3;
}

static void await(Line* line, long value) {
    while (atomic_load_explicit(&line->value, memory_order_acquire) < value) {}
}

static void post(Line* line, long value) { atomic_store_explicit(&line->value, value, memory_order_release); }
static void expect(long bytes, long value) {
    if (!is_stamped(in, bytes, value)) abort();
}

/* Each of these is one one-way message, number i; the two ranks take turns to send. */
static void flag_in_slot(long i, const Way* way) {
    (void)way;
    Line* slot = &shared->slot[i % 2][i / 2 % SLOTS];
    me == i % 2 ? post(slot, i) : await(slot, i);
}

static void through_ring(long i, const Way* way) { /* Two copies, one on each core at once. */
    static long position[2];
    const long bytes = way->bytes, chunk = way->part;
    const int sender = i % 2;
    if (me == sender) stamp(out, bytes, i);
    for (long done = 0; done < bytes; done += chunk) {
        char* at = shared->ring[sender] + position[sender] % RING;
        position[sender] += chunk;
        if (me == sender) {
            await(&shared->consumed[sender], position[sender] - RING);
            memcpy(at, out + done, chunk);
            post(&shared->produced[sender], position[sender]);
        } else {
            await(&shared->produced[sender], position[sender]);
            memcpy(in + done, at, chunk);
            post(&shared->consumed[sender], position[sender]);
        }
    }
    if (me != sender) expect(bytes, i);
}

static void through_kernel(long i, const Way* way) { /* One copy, of which the sender does a part. */
    const long bytes = way->bytes, pushed = way->part;
    if (me == i % 2) {
        stamp(out, bytes, i);
        post(&shared->produced[me], i);
        struct iovec mine = {out, pushed}, theirs = {in, pushed};
        if (pushed) process_vm_writev(shared->pid[!me], &mine, 1, &theirs, 1, 0);
    } else {
        await(&shared->produced[!me], i);
        struct iovec mine = {in + pushed, bytes - pushed}, theirs = {out + pushed, bytes - pushed};
        process_vm_readv(shared->pid[!me], &mine, 1, &theirs, 1, 0);
    }
    post(&shared->consumed[me], i);
    await(&shared->consumed[!me], i);
    if (me != i % 2) expect(bytes, i);
}

static int open_socket(void) {
    struct sockaddr_in at = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof at;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (me == 0) {
        if (bind(fd, (void*)&at, length) || listen(fd, 1) || getsockname(fd, (void*)&at, &length)) abort();
        shared->port = at.sin_port;
        post(&shared->released, 1);
        fd = accept(fd, NULL, NULL);
    } else {
        await(&shared->released, 1);
        at.sin_port = shared->port;
        if (connect(fd, (void*)&at, length)) abort();
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static void through_socket(long i, const Way* way) {
    const long bytes = way->bytes;
    static int fd;
    if (!fd) fd = open_socket();
    if (me == i % 2) stamp(out, bytes, i);
    for (long done = 0, moved; done < bytes; done += moved > 0 ? moved : 0)
        moved = me == i % 2 ? send(fd, out + done, bytes - done, MSG_DONTWAIT)
                            : recv(fd, in + done, bytes - done, MSG_DONTWAIT);
    if (me != i % 2) expect(bytes, i);
}

/* In these barriers, every rank runs once. */
static int is_last_to_arrive(long i) {
    const int last = atomic_fetch_add(&shared->arrived.value, 1) + 1 == i * ranks;
    if (last) post(&shared->released, i);
    return last;
}

static void yielding_barrier(long i, const Way* way) {
    (void)way;
    if (is_last_to_arrive(i)) return;
    while (atomic_load(&shared->released.value) < i) sched_yield();
}

static void sleeping_barrier(long i, const Way* way) {
    (void)way;
    if (is_last_to_arrive(i)) syscall(SYS_futex, &shared->released, FUTEX_WAKE, INT_MAX, 0, 0, 0);
    while (atomic_load(&shared->released.value) < i)
        syscall(SYS_futex, &shared->released, FUTEX_WAIT, (int)(i - 1), 0, 0, 0);
}

static const Way ways[] = {
    {"pair/2 pingpong-8", "flag in the slot's own line", 2, 400000, flag_in_slot, 8, 0},
    {"pair/2 pingpong-8", "ring with a separate index", 2, 400000, through_ring, 64, 64},
    {"pair/2 pingpong-1k", "ring", 2, 200000, through_ring, KiB, KiB},
    {"pair/2 pingpong-64k", "ring, 8 KiB chunks", 2, 10000, through_ring, 64 * KiB, 8 * KiB},
    {"pair/2 pingpong-64k", "ring, 32 KiB chunks", 2, 10000, through_ring, 64 * KiB, 32 * KiB},
    {"pair/2 pingpong-64k", "kernel copy, receiver alone", 2, 10000, through_kernel, 64 * KiB, 0},
    {"pair/2 pingpong-64k", "kernel copy, half each", 2, 10000, through_kernel, 64 * KiB, 32 * KiB},
    {"pair/2 pingpong-4m", "ring, 32 KiB chunks", 2, 200, through_ring, 4 * MiB, 32 * KiB},
    {"pair/2 pingpong-4m", "kernel copy, receiver alone", 2, 200, through_kernel, 4 * MiB, 0},
    {"pair/2 pingpong-4m", "kernel copy, half each", 2, 200, through_kernel, 4 * MiB, 2 * MiB},
    {"tcp/2 pingpong-8", "one socket, polled", 2, 20000, through_socket, 8, 0},
    {"tcp/2 pingpong-64k", "one socket, polled", 2, 4000, through_socket, 64 * KiB, 0},
    {"tcp/2 pingpong-4m", "one socket, polled", 2, 100, through_socket, 4 * MiB, 0},
    {"crowd/8 barrier", "one counter, yield", 8, 10000, yielding_barrier, 0, 0},
    {"crowd/8 barrier", "one counter, futex", 8, 10000, sleeping_barrier, 0, 0},
    {"crowd/32 barrier", "one counter, yield", 32, 2000, yielding_barrier, 0, 0},
    {"crowd/32 barrier", "one counter, futex", 32, 2000, sleeping_barrier, 0, 0},
};

static void bind_to_allowed_core(int index) {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    for (int core = 0, seen = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &cores) && seen++ != index) CPU_CLR(core, &cores);
    }
    sched_setaffinity(0, sizeof cores, &cores);
}

static void time_it(const Way* way) {
    const long n = way->operations;
    memset(shared, 0, sizeof *shared);
    ranks = way->ranks;
    for (me = 0; me < ranks; me++) {
        if (fork()) continue;
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* Or it would spin for ever, after another had failed. */
        bind_to_allowed_core(me % 2);
        shared->pid[me % 2] = getpid();
        usleep(20000);
        double start = 0;
        for (long i = 1; i <= n + n / 4; i++) {
            way->step(i, way);
            if (i == n / 4) start = now();
        }
        if (me == 0) printf("%-20s %10.3f  %s\n", way->row, (now() - start) / n, way->name);
        exit(0);
    }
    for (int status; wait(&status) > 0;) {
        if (status != 0) exit(1);
    }
}

int main(int argc, char** argv) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    setvbuf(stdout, NULL, _IONBF, 0);
    for (int row = 1; row < argc; row++) {
        for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
            if (strcmp(argv[row], ways[i].row) == 0) time_it(&ways[i]);
        }
    }
}
