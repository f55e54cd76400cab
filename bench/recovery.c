// Prints how many milliseconds pass from a rank's death until the survivors have a working smaller communicator.
// Run it on one machine, whose ranks share a clock, with `mpiexec --with-ft ulfm`.
#include <mpi.h>
// Open MPI's own needs to come second.
#include <mpi-ext.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

// Open MPI's MPI_Wtime starts at a different time in each process.
static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm comm, survivors;
    int rank, size, ready = 1;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPIX_Comm_agree(comm, &ready);

    double death = milliseconds() + 100;
    MPI_Bcast(&death, 1, MPI_DOUBLE, 0, comm);
    do {
        if (rank == size - 1 && milliseconds() >= death) raise(SIGKILL);
    } while (MPI_Barrier(comm) == MPI_SUCCESS);
    MPIX_Comm_revoke(comm);
    MPIX_Comm_shrink(comm, &survivors);
    MPI_Barrier(survivors);

    double taken = milliseconds() - death;
    MPI_Allreduce(MPI_IN_PLACE, &taken, 1, MPI_DOUBLE, MPI_MAX, survivors);
    if (rank == 0) printf("%.3f\n", taken);
    fflush(stdout);
    return MPI_Finalize();
}
