/* An MPI program that behaves, or misbehaves, as its first argument says. The last rank is the one that fails. */
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank;
static int size;

static void wait_for_ever(void) { MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static void pass_long_message(void) {
    enum { count = 1 << 20 };
    static int numbers[count];
    for (int i = 0; i < count; ++i) numbers[i] = rank + i;
    const int left = (rank + size - 1) % size;
    MPI_Sendrecv_replace(numbers, count, MPI_INT, (rank + 1) % size, 0, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; ++i) {
        if (numbers[i] != left + i) MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void report_signals(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigaddset(&wanted, SIGTERM);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    printf("ready %d %d\n", rank, getpid());
    for (int signal = 0; signal != SIGTERM;) {
        sigwait(&wanted, &signal);
        printf("got %d\n", signal);
    }
}

/* Computes for `spell` between barriers, until every rank has `wanted` CPUs or one has used up `patience`. */
static void seek_cpus(int wanted, clock_t spell, clock_t patience) {
    cpu_set_t cpus;
    const clock_t deadline = clock() + patience;
    for (int lacking_and_tired[2] = {1, 0}; lacking_and_tired[0] && !lacking_and_tired[1];) {
        for (const clock_t end = clock() + spell; clock() < end;) continue;
        MPI_Barrier(MPI_COMM_WORLD);
        sched_getaffinity(0, sizeof cpus, &cpus);
        lacking_and_tired[0] = CPU_COUNT(&cpus) != wanted;
        lacking_and_tired[1] = clock() > deadline;
        MPI_Allreduce(MPI_IN_PLACE, lacking_and_tired, 2, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    printf("%d CPUs after %s\n", CPU_COUNT(&cpus), spell > 0 ? "computing" : "talking");
}

/* Talks until the ranks up to `last`, and only those, are bound to `cpu`. */
static void settle(int last, int cpu) {
    cpu_set_t cpus;
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int moving = 1; moving;) {
        sched_getaffinity(0, sizeof cpus, &cpus);
        moving = CPU_COUNT(&cpus) != 1 || CPU_ISSET(cpu, &cpus) != (rank <= last);
        MPI_Allreduce(MPI_IN_PLACE, &moving, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    printf("%d on CPU %d\n", rank, sched_getcpu());
}

/* Passes a token round the ranks, each of which then computes briefly, until they have been dealt to two CPUs in turn.
 */
static void run_wavefront(int even_cpu, int odd_cpu) {
    for (int together = 1; together;) {
        int token = 0;
        if (rank > 0) MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (const clock_t end = clock() + CLOCKS_PER_SEC / 10000; clock() < end;) continue;
        if (rank + 1 < size) MPI_Send(&token, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
        cpu_set_t cpus;
        sched_getaffinity(0, sizeof cpus, &cpus);
        together = CPU_COUNT(&cpus) != 1 || !CPU_ISSET(rank % 2 == 0 ? even_cpu : odd_cpu, &cpus);
        MPI_Allreduce(MPI_IN_PLACE, &together, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    puts("apart");
}

static void confine_to(int cpu) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

/* Chooses one of two CPUs, and gives the library time to move this rank, first by talking and then by computing. The
 * choice has to differ from what the rank has, or the library could not see it. */
static void keep_to(int preferred, int other) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    const int cpu = CPU_COUNT(&cpus) == 1 && CPU_ISSET(preferred, &cpus) ? other : preferred;
    confine_to(cpu);
    seek_cpus(2, 0, CLOCKS_PER_SEC / 20);
    seek_cpus(2, CLOCKS_PER_SEC / 500, CLOCKS_PER_SEC / 10);
    puts(sched_getcpu() == cpu ? "kept" : "moved");
}

static void count_ranks_on_own_cpu(void) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Comm part = MPI_COMM_NULL;
    int members = 0;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", "hwthread");
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &part);
    MPI_Comm_size(part, &members);
    printf("%d ranks on this CPU\n", members);
    MPI_Comm_free(&part);
    MPI_Info_free(&info);
}

static void spawn(const char* program, char** arguments) {
    MPI_Comm children = MPI_COMM_NULL;
    MPI_Comm_spawn(program, arguments, 3, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
}

static void fail(const char* how, int number) {
    if (rank != size - 1) wait_for_ever();
    printf("last words\n");
    if (strcmp(how, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, number);
    if (strcmp(how, "signal") == 0) {
        signal(number, SIG_DFL);
        raise(number);
    }
    _exit(number);
}

int main(int argc, char** argv) {
    const char* mode = argv[1];
    if (strcmp(mode, "clearenv") == 0) {
        clearenv();
        argv[1] = argv[0];
        --argc;
        mode = (++argv)[1];
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(mode, "hello") == 0) {
        int* program = NULL;
        int found = 0;
        MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, (void*)&program, &found);
        printf("%d of %d in %d\n", rank, size, found ? *program : 0);
    } else if (strcmp(mode, "universe") == 0) {
        int* universe = NULL;
        int found = 0;
        MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, (void*)&universe, &found);
        printf("%d\n", found ? *universe : 0);
    } else if (strcmp(mode, "spawn") == 0) {
        spawn(argv[0], argv + 2);
    } else if (strcmp(mode, "long") == 0) {
        pass_long_message();
    } else if (strcmp(mode, "signals") == 0) {
        report_signals();
    } else if (strcmp(mode, "wait") == 0) {
        printf("ready %d %d\n", rank, getpid());
        wait_for_ever();
    } else if (strcmp(mode, "roam") == 0) {
        seek_cpus(2, CLOCKS_PER_SEC / 100, atoi(argv[2]) * CLOCKS_PER_SEC / 1000);
        seek_cpus(1, 0, 10 * CLOCKS_PER_SEC);
    } else if (strcmp(mode, "roam-and-split") == 0) {
        seek_cpus(2, CLOCKS_PER_SEC / 100, 10 * CLOCKS_PER_SEC);
        if (argc > 2) confine_to(atoi(argv[2]));
        count_ranks_on_own_cpu();
        seek_cpus(2, CLOCKS_PER_SEC / 100, CLOCKS_PER_SEC / 5);
    } else if (strcmp(mode, "talk") == 0) {
        seek_cpus(1, 0, CLOCKS_PER_SEC / 10);
    } else if (strcmp(mode, "settle") == 0) {
        settle(atoi(argv[2]), atoi(argv[3]));
    } else if (strcmp(mode, "wavefront") == 0) {
        run_wavefront(atoi(argv[2]), atoi(argv[3]));
        settle(size / 2 - 1, atoi(argv[2]));
    } else if (strcmp(mode, "settle-and-confine") == 0) {
        settle(atoi(argv[2]), atoi(argv[3]));
        keep_to(atoi(argv[3]), atoi(argv[4]));
    } else if (strcmp(mode, "roam-and-return") == 0) {
        const int first_cpu = sched_getcpu();
        seek_cpus(2, CLOCKS_PER_SEC / 100, 10 * CLOCKS_PER_SEC);
        keep_to(first_cpu, atoi(argv[first_cpu == atoi(argv[2]) ? 3 : 2]));
    } else if (strcmp(mode, "open-session") == 0) {
        MPI_Session session = MPI_SESSION_NULL;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    } else if (strcmp(mode, "fail") == 0) {
        fail(argv[2], atoi(argv[3]));
    } else if (strcmp(mode, "system") == 0) {
        if (system(argv[2]) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
        if (argc > 3) _exit(atoi(argv[3]));
    }
    MPI_Finalize();
    if (strcmp(mode, "late") == 0) {
        if (rank == 0) return 5;
        usleep(300 * 1000);
        printf("results\n");
    }
    return 0;
}
