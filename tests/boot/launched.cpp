// A program for other launchers to start. Its argument says what to do.
#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

void report(MPI_Comm comm) {
    int rank = 0;
    int size = 0;
    int sum = 0;
    int neighbors = 0;
    MPI_Comm machine;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbors);
    MPI_Comm_free(&machine);
    std::printf("rank %d of %d, sum %d, %d here\n", rank, size, sum, neighbors);
    std::fflush(stdout);
}

void report_from_session() {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    report(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

}  // namespace

int main(int argc, char** argv) {
    const std::string task = argc > 1 ? argv[1] : "report";
    if (task == "sessions" || task == "reopen") report_from_session();
    if (task == "sessions") {
        report_from_session();
        return 0;
    }

    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (task == "abort" && rank == 1) MPI_Abort(MPI_COMM_WORLD, 7);
    if (task == "application") {
        int* number = nullptr;
        int found = 0;
        MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &number, &found);
        std::printf("rank %d runs program %d\n", rank, found != 0 ? *number : -1);
    } else if (task == "child" && rank == 1) {
        if (fork() == 0) _exit(execl(argv[0], argv[0], nullptr));
        wait(nullptr);
    }
    MPI_Comm relatives;
    MPI_Comm_get_parent(&relatives);
    if (task == "spawn")
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 1, MPI_COMM_WORLD, &relatives, MPI_ERRCODES_IGNORE);
    if (relatives != MPI_COMM_NULL) {
        MPI_Comm family;
        MPI_Intercomm_merge(relatives, 0, &family);
        report(family);
    }
    report(MPI_COMM_WORLD);
    MPI_Finalize();

    if (task == "reopen") report_from_session();
    if (task == "quit") _exit(0);
}
