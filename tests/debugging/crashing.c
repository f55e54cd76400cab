/* Usage: crashing FAULT [HANDLER]. The last rank crashes in the way that FAULT names, while the others wait for it. The
   program may have a signal handler of its own. Tests find a line by its comment. */
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int* volatile nowhere = (int*)8;

static void null_pointer(void) { *nowhere = 1; /* null pointer */ }

static void read_only(void) {
    char* page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1; /* read only */
}

static void null_call(void) {
    void (*volatile function)(void) = NULL;
    function(); /* null call */ /* NOLINT */
}

static int recurse(int depth) { return nowhere == NULL ? 0 : recurse(depth + 1) + 1; /* recursion */ }
static void overflow(void) { recurse(0); }

static void bad_buffer(void) {
    int room[100];
    MPI_Sendrecv(nowhere, 100, MPI_INT, 0, 0, room, 100, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE); /* buffer */
}

static void* fault_in_thread(void* unused) {
    null_pointer(); /* thread */
    return unused;
}

static void in_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, fault_in_thread, NULL);
    pthread_join(thread, NULL);
}

static void* nothing(void* unused) { return unused; }

/* The C library aborts with the heap's lock held, which it takes only in a process that has had a second thread. */
static void double_free(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, nothing, NULL);
    pthread_join(thread, NULL);
    void* volatile block = malloc(5000);
    void* volatile neighbour = malloc(5000);
    free(block);
    free(block); /* double free */ /* NOLINT */
    free(neighbour);
}

static void smashed_stack(void) {
    memset(__builtin_frame_address(0), 0x41, 64);
    *nowhere = 1; /* smashed */
}

static void sent(void) { kill(getpid(), SIGBUS); /* sent */ }

/* One is pending for the thread and one for the process, so the second comes while the first is being handled. */
static void sent_twice(void) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGABRT);
    sigprocmask(SIG_BLOCK, &only, NULL);
    raise(SIGABRT);
    kill(getpid(), SIGABRT);
    sigprocmask(SIG_UNBLOCK, &only, NULL); /* twice */
}

/* Handlers of the program's own. */

static struct sigaction earlier;
static void (*earlier_function)(int);
static sigjmp_buf recovery;

static void say(const char* words) {
    if (write(STDOUT_FILENO, words, strlen(words)) < 0) _exit(1);
}

static void recover(int signal) { siglongjmp(recovery, signal); }

static void chain(int signal, siginfo_t* info, void* context) {
    say("before\n");
    earlier.sa_sigaction(signal, info, context);
    say("after\n");
}

static void chain_with_one_argument(int signal) {
    say("before\n");
    earlier_function(signal);
    say("after\n");
}

static void install(const char* handler) {
    struct sigaction action = {.sa_sigaction = chain, .sa_flags = SA_SIGINFO};
    if (strcmp(handler, "late") == 0) signal(SIGSEGV, recover);
    if (strcmp(handler, "chain") == 0) sigaction(SIGSEGV, &action, &earlier);
    if (strcmp(handler, "old_chain") == 0) earlier_function = signal(SIGSEGV, chain_with_one_argument);
}

#define FAULT(name) {#name, name}

static const struct {
    const char* name;
    void (*commit)(void);
} faults[] = {FAULT(null_pointer), FAULT(read_only),   FAULT(null_call),     FAULT(overflow), FAULT(bad_buffer),
              FAULT(in_thread),    FAULT(double_free), FAULT(smashed_stack), FAULT(sent),     FAULT(sent_twice)};

int main(int argc, char** argv) {
    const char* handler = argc > 2 ? argv[2] : "";
    if (strcmp(handler, "early") == 0) signal(SIGSEGV, recover);
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    install(handler);
    if (sigsetjmp(recovery, 1) != 0) {
        say("recovered\n");
    } else if (rank == size - 1) {
        for (size_t i = 0; i < sizeof faults / sizeof faults[0]; ++i) {
            if (strcmp(argv[1], faults[i].name) == 0) faults[i].commit(); /* commit */
        }
    }
    MPI_Finalize();
    return 0;
}
