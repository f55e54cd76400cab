/* Usage: ring LAPS [BYTES]. Passes a message round all ranks; 0 laps is for ever. Rank 0 prints the count of hops. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
    static unsigned char out[1 << 20];
    static unsigned char in[1 << 20];
    const int laps = atoi(argv[1]);
    const int bytes = argc > 2 ? atoi(argv[2]) : 1;
    int rank = 0;
    int size = 0;
    long hops = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    out[bytes - 1] = 1;
    for (long lap = 0; laps == 0 || lap < laps; ++lap) {
        MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + 1) % size, 0, in, bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        long arrived = in[bytes - 1];
        in[bytes - 1] = 0;
        MPI_Allreduce(MPI_IN_PLACE, &arrived, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        hops += arrived;
    }
    if (rank == 0) printf("%ld hops\n", hops);
    return MPI_Finalize();
}
