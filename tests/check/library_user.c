// Usage: library_user STEP... on two ranks. Each step makes a mistake, in library.c or here.
#include <mpi.h>
#include <string.h>

void library_start(void);
void library_swap(int partner);
void library_broadcast(MPI_Datatype type);

static void set_up(int rank) { library_broadcast(rank == 0 ? MPI_INT : MPI_FLOAT); }
static void solve(int rank) { library_broadcast(rank == 0 ? MPI_INT : MPI_UNSIGNED); }

int main(int argc, char** argv) {
    int rank;
    MPI_Comm own;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (char** step = argv + 1; *step != NULL; ++step) {
        if (strcmp(*step, "leak") == 0) library_start();
        if (strcmp(*step, "own_leak") == 0) MPI_Comm_dup(MPI_COMM_WORLD, &own);
        if (strcmp(*step, "swap") == 0) library_swap(1 - rank);
        if (strcmp(*step, "set_up") == 0) set_up(rank);
        if (strcmp(*step, "solve") == 0) solve(rank);
        if (strcmp(*step, "size") == 0) library_broadcast(rank == 0 ? MPI_INT : MPI_SHORT);
        if (strcmp(*step, "spawn") == 0) {
            MPI_Comm_spawn(argv[0], (char*[]){"leak", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &own,
                           MPI_ERRCODES_IGNORE);
            MPI_Comm_disconnect(&own);
        }
    }
    MPI_Comm_get_parent(&own);
    if (own != MPI_COMM_NULL) MPI_Comm_disconnect(&own);
    MPI_Finalize();
}
