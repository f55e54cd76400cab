// Heat spreading along a rod, in a solver that survives losing ranks. Run it with `mpiexec --with-ft ulfm`, and one
// rank kills itself half way; or kill any others yourself.
//
// Now and then all ranks save the whole rod. When a call fails, the survivors make a smaller communicator, share the
// cells out again, and go on from the last copy. At the end, one compares the result with its own.
#include <mpi-ext.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 1200, STEPS = 2000, STEPS_BETWEEN_SAVES = 100 };

// Each end has one more cell, which is held at its temperature.
typedef struct {
    double cell[CELLS + 2];
} Rod;

static void step(Rod* rod, int first, int count) {
    double before = rod->cell[first - 1];
    for (int i = first; i < first + count; ++i) {
        const double own = rod->cell[i];
        rod->cell[i] += 0.25 * (before + rod->cell[i + 1] - 2 * own);
        before = own;
    }
}

// Advances the rod to its next save. If that fails, it returns the error, and leaves the rod in any state.
static int advance(Rod* rod, MPI_Comm comm, int doomed) {
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int counts[size], firsts[size];
    for (int each = 0; each < size; ++each) {
        firsts[each] = 1 + each * CELLS / size;
        counts[each] = 1 + (each + 1) * CELLS / size - firsts[each];
    }
    const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL, right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
    double *first = &rod->cell[firsts[rank]], *last = first + counts[rank] - 1;
    for (int done = 0; done < STEPS_BETWEEN_SAVES; ++done) {
        if (doomed && done == STEPS_BETWEEN_SAVES / 2) raise(SIGKILL);
        int error =
            MPI_Sendrecv(first, 1, MPI_DOUBLE, left, 0, last + 1, 1, MPI_DOUBLE, right, 0, comm, MPI_STATUS_IGNORE);
        if (error == MPI_SUCCESS)
            error =
                MPI_Sendrecv(last, 1, MPI_DOUBLE, right, 0, first - 1, 1, MPI_DOUBLE, left, 0, comm, MPI_STATUS_IGNORE);
        if (error != MPI_SUCCESS) return error;
        step(rod, firsts[rank], counts[rank]);
    }
    return MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, rod->cell, counts, firsts, MPI_DOUBLE, comm);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank, size, *tolerant, found;
    MPI_Comm comm;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPIX_Comm_shrink(MPI_COMM_WORLD, &comm);  // A duplicate, even if a rank has died already.
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, &tolerant, &found);
    const int victim = found && *tolerant && size > 1 && rank == size / 2;

    Rod start = {{100}};
    for (int i = 1; i <= CELLS; ++i) start.cell[i] = i * i % 50;
    Rod saved = start;
    for (int done = 0; done < STEPS;) {
        Rod rod = saved;
        int succeeded = advance(&rod, comm, victim && done == STEPS / 2) == MPI_SUCCESS;
        // Ranks that are far from the dead one would wait for their own neighbours. This ends their calls too.
        if (!succeeded) MPIX_Comm_revoke(comm);
        // A collective may succeed on some ranks and fail on others. After this, all know the same.
        if (MPIX_Comm_agree(comm, &succeeded) == MPI_SUCCESS && succeeded) {
            saved = rod;
            done += STEPS_BETWEEN_SAVES;
            continue;
        }
        MPI_Comm survivors;
        MPIX_Comm_shrink(comm, &survivors);
        MPI_Comm_free(&comm);
        comm = survivors;
        MPI_Comm_rank(comm, &rank);
        MPI_Comm_size(comm, &size);
        if (rank == 0) printf("going on from step %d with %d ranks\n", done, size);
    }

    int same = 1;
    if (rank == 0) {
        for (int done = 0; done < STEPS; ++done) step(&start, 1, CELLS);
        for (int i = 1; i <= CELLS; ++i) same &= start.cell[i] == saved.cell[i];
        printf("after %d steps, the result of %d ranks is %s one rank's\n", STEPS, size, same ? "the same as" : "NOT");
    }
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return same ? EXIT_SUCCESS : EXIT_FAILURE;
}
