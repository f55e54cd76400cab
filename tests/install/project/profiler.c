/* Counts reductions, as a profiler does. MPI_Finalize's own barrier must not pass through here. */
#include <mpi.h>
#include <stdio.h>

static int reductions;
static int barriers;

int MPI_Reduce(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm) {
    ++reductions;
    return PMPI_Reduce(send, receive, count, type, op, root, comm);
}

int MPI_Barrier(MPI_Comm comm) {
    ++barriers;
    return PMPI_Barrier(comm);
}

int MPI_Finalize(void) {
    const int result = PMPI_Finalize();
    printf("%d reductions, %d barriers\n", reductions, barriers);
    return result;
}
