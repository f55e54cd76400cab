// Somebody else's library, with mistakes that its users cannot mend.
#include <mpi.h>

static void duplicate(MPI_Comm* copy) { MPI_Comm_dup(MPI_COMM_WORLD, copy); }

void library_start(void) {
    MPI_Comm copy;
    duplicate(&copy);
}

void library_swap(int partner) {
    int out = 0, in = 0;
    MPI_Send(&out, 1, MPI_INT, partner, 0, MPI_COMM_WORLD);
    MPI_Recv(&in, 1, MPI_INT, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void library_broadcast(MPI_Datatype type) {
    int value = 0;
    MPI_Bcast(&value, 1, type, 0, MPI_COMM_WORLD);
}
