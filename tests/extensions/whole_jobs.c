// Jobs whose fate extension_jobs.py looks at. The argument says which.
#include <math.h>
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

static int say(int error, void* words) {
    puts(words);
    return error;
}

static void destroy(void* words) { puts(words); }

static void ignore_error(MPI_Session session, int code, void* state) { (void)session, (void)code, (void)state; }
static void ignore_error_of_comm(MPI_Comm comm, int code, void* state) { (void)comm, (void)code, (void)state; }

// Tests `request` until the standard input ends.
static void run_event_loop(MPI_Request* request) {
    struct pollfd watched[] = {{.fd = 0, .events = POLLIN}, {.events = POLLIN}};
    for (int done = 0; watched[0].revents == 0; poll(watched, 2, -1)) {
        MPIX_Get_event_fd(&watched[1].fd);
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
    }
}

// Rank 1 answers a message that rank 0 sends only after waiting for the answer.
static void wait_for_answer(const char* way) {
    int done = 0;
    MPI_Request request;
    MPI_Request continuations;
    MPI_Irecv(NULL, 0, MPI_INT, 1, 42, MPI_COMM_WORLD, &request);
    if (strstr(way, "continuation") != NULL) {
        MPIX_Continue_init(strstr(way, "polled") != NULL ? MPIX_CONT_POLL_ONLY : 0, 0, MPI_INFO_NULL, &continuations);
        MPI_Start(&continuations);
        MPIX_Continue(&request, say, "answered", 0, MPI_STATUS_IGNORE, continuations);
        MPI_Wait(&continuations, MPI_STATUS_IGNORE);
        MPI_Request_free(&continuations);
        return;
    }
    if (strcmp(way, "event_loop") == 0) run_event_loop(&request);
    if (strcmp(way, "timed") == 0) MPIX_Wait_timeout(&request, 1000, &done, MPI_STATUS_IGNORE);
    if (strcmp(way, "endless") == 0) MPIX_Wait_timeout(&request, INFINITY, &done, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Leaves MPI_Finalize a callback that is due, and one whose message never comes.
static void leave_callbacks(void) {
    MPI_Request request;
    MPI_Request continuations;
    MPIX_Continue_init(0, 0, MPI_INFO_NULL, &continuations);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPIX_Continue(&request, say, "never", MPIX_CONT_REQUESTS_FREE, MPI_STATUS_IGNORE, continuations);
    MPIX_Continue(&request, say, "due", 0, MPI_STATUS_IGNORE, continuations);
    MPI_Request_free(&continuations);
}

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    const int leftovers = strcmp(argv[1], "leftovers") == 0;
    MPI_Errhandler handlers[2];
    if (leftovers) {
        MPIX_Session_create_errhandler_x(ignore_error, destroy, "before", &handlers[0]);
        MPIX_Session_create_errhandler_x(ignore_error, destroy, "after", &handlers[1]);
        MPI_Errhandler_free(&handlers[0]);
    }
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (leftovers) {
        MPI_Errhandler on_world;
        MPIX_Comm_create_errhandler_x(ignore_error_of_comm, destroy, "finalized", &on_world);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, on_world);
        MPI_Errhandler_free(&on_world);
        leave_callbacks();
    } else if (rank == 0) {
        puts("ready");
        fflush(stdout);
        wait_for_answer(argv[1]);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_INT, 0, 42, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    if (leftovers) MPI_Errhandler_free(&handlers[1]);
    return 0;
}
