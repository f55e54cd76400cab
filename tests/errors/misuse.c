/* Makes the fatal mistake that its argument names. Once MPI runs, only the last rank does, while the others wait. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static const char* mistake;

static int asked(const char* name) { return strcmp(mistake, name) == 0; }

int main(int argc, char** argv) {
    int rank = 0;
    int size = 0;
    int code = 0;
    MPI_Session session;
    mistake = argv[1];
    if (asked("early")) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (asked("world-in-session")) {
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
        MPI_Barrier(MPI_COMM_WORLD);
    }

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == size - 1) {
        printf("last words");
        if (asked("errors-abort")) MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ABORT);
        if (asked("rank") || asked("errors-abort")) MPI_Send(&rank, 1, MPI_INT, 7, 0, MPI_COMM_WORLD);
        if (asked("abort")) MPI_Abort(MPI_COMM_WORLD, 42);
        if (asked("own-code")) {
            MPI_Add_error_code(MPI_ERR_OTHER, &code);
            MPI_Add_error_string(code, "the mesh is torn");
            MPI_Comm_call_errhandler(MPI_COMM_WORLD, code);
        }
    }
    MPI_Finalize();
    if (asked("late")) MPI_Barrier(MPI_COMM_WORLD);
    return 0;
}
