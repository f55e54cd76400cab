/* Rank 0 prints how many ranks took part in a sum. Both C89 and C++. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
    int one = 1;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Reduce(&one, &ranks, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (ranks > 0) printf("%d ranks\n", ranks);
    return MPI_Finalize();
}
