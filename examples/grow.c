// Grows a communicator one process at a time, with nothing but a port's name.
//
//     mpiexec -n 5 ./grow
//
// The first member opens a port. In each round the members so far accept one newcomer, and both sides merge into a
// larger communicator. Here all ranks of one job join, but they could be any of them, or separate programs.
#include <mpi.h>
#include <stdio.h>

// Frees `between`, and replaces `*members` by a communicator of both its groups, with the newcomer last.
static void merge(MPI_Comm between, int newcomer, MPI_Comm* members) {
    if (*members != MPI_COMM_SELF) MPI_Comm_free(members);
    MPI_Intercomm_merge(between, newcomer, members);
    MPI_Comm_free(&between);
}

int main(int argc, char** argv) {
    int rank = 0;
    int wanted = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &wanted);

    char port[MPI_MAX_PORT_NAME] = "";
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, MPI_MAX_PORT_NAME, MPI_CHAR, 0, MPI_COMM_WORLD);

    MPI_Comm members = MPI_COMM_SELF;
    MPI_Comm between;
    if (rank != 0) {
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &between);
        merge(between, 1, &members);
    }

    int size = 0;
    for (MPI_Comm_size(members, &size); size < wanted; ++size) {
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, members, &between);
        merge(between, 0, &members);
    }

    int sum = 0;
    MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, members);
    if (rank == 0) {
        printf("grew to %d members, whose ranks add up to %d\n", size, sum);
        MPI_Close_port(port);
    }
    if (members != MPI_COMM_SELF) MPI_Comm_free(&members);
    MPI_Finalize();
    return 0;
}
