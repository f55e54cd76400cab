// A ring of sparse exchanges for sparse_jobs.py. The argument says what rank 1 does differently.
#include <mpi.h>
#include <string.h>

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char* way = rank == 1 ? argv[1] : "";
    const int next = (rank + 1) % size;
    MPI_Comm made = MPI_COMM_NULL;
    static int values[5000];
    if (strcmp(way, "barrier") == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (strcmp(way, "duplicate") == 0) {
        MPI_Comm_dup(MPI_COMM_WORLD, &made);
    } else if (strcmp(way, "graph") == 0) {
        MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, (int[]){1}, &next, (int[]){1}, MPI_INFO_NULL, 0, &made);
    } else {
        const MPIX_Sparse_block sent[] = {{next, 3, values}, {next, 5000, values}};
        MPI_Datatype type = strcmp(way, "floats") == 0 ? MPI_FLOAT : MPI_INT;
        MPIX_Sparse_block* received = NULL;
        int count = 0;
        MPIX_Sparse_alltoallv(2, sent, MPI_INT, &count, &received, type, MPI_COMM_WORLD);
        MPI_Free_mem(received);
    }
    return MPI_Finalize();
}
