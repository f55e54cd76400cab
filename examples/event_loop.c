// Serves a socket and MPI from one thread, which sleeps while neither has anything for it.
//
//     mpiexec -n 3 ./event_loop /tmp/shout
//     socat - UNIX-CONNECT:/tmp/shout,type=5
//
// Rank 0 deals its client's messages out to the other ranks, which put them in capitals, and passes the answers back.
// The job ends when the client leaves.
#include <ctype.h>
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { LONGEST = 256 };

static int accept_one_client(const char* path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    const int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    if (listener < 0 || bind(listener, (struct sockaddr*)&address, sizeof address) != 0 || listen(listener, 1) != 0) {
        perror(path);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    printf("listening on %s\n", path);
    fflush(stdout);
    const int client = accept(listener, NULL, NULL);
    close(listener);
    unlink(address.sun_path);
    return client;
}

static void serve(int client, int workers) {
    char question[LONGEST];
    char answer[LONGEST];
    MPI_Request request;
    MPI_Recv_init(answer, LONGEST, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    struct pollfd watched[] = {{.fd = client, .events = POLLIN}, {.events = POLLIN}};
    for (int asked = 0, answered = 0; watched[0].fd >= 0 || answered < asked;) {
        // Arm, then test, then sleep. In this order no message can slip in unnoticed.
        MPIX_Get_event_fd(&watched[1].fd);
        int done = 0;
        MPI_Status status;
        MPI_Test(&request, &done, &status);
        if (done) {
            int length = 0;
            MPI_Get_count(&status, MPI_CHAR, &length);
            send(client, answer, length, MSG_NOSIGNAL);
            ++answered;
            MPI_Start(&request);
        } else if (poll(watched, 2, -1) > 0 && watched[0].revents != 0) {
            const int length = (int)recv(client, question, LONGEST, 0);
            if (length > 0) {
                MPI_Send(question, length, MPI_CHAR, 1 + asked++ % workers, 0, MPI_COMM_WORLD);
            } else {
                watched[0].fd = -1;
            }
        }
    }
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    for (int worker = 1; worker <= workers; ++worker) MPI_Send(NULL, 0, MPI_CHAR, worker, 0, MPI_COMM_WORLD);
}

// An empty message ends it.
static void work(void) {
    for (;;) {
        char text[LONGEST];
        int length = 0;
        MPI_Status status;
        MPI_Recv(text, LONGEST, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_CHAR, &length);
        if (length == 0) return;
        for (int i = 0; i < length; ++i) text[i] = (char)toupper((unsigned char)text[i]);
        MPI_Send(text, length, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    }
}

int main(int argc, char** argv) {
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc != 2 || size < 2) {
        if (rank == 0) fputs("usage: mpiexec -n RANKS event_loop SOCKET, with at least 2 ranks\n", stderr);
        MPI_Finalize();
        return 2;
    }
    if (rank == 0) {
        serve(accept_one_client(argv[1]), size - 1);
    } else {
        work();
    }
    MPI_Finalize();
    return 0;
}
