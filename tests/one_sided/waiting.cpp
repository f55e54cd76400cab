// Every collective call on a window waits for all its ranks, as in MPICH and Open MPI.
#include "one_sided/windows.hpp"
#include "support/latecomer.hpp"

namespace test {

CASE(collective_calls_wait_for_every_rank) {
    MPI_Info no_locks = MPI_INFO_NULL;
    MPI_Info_create(&no_locks);
    MPI_Info_set(no_locks, "no_locks", "true");
    for (const int late : {0, size - 1}) {
        MPI_Info info = late == 0 ? no_locks : MPI_INFO_NULL;
        for (const int flavor : flavors) {
            context = "with flavour " + show(flavor);
            MPI_Win win = MPI_WIN_NULL;
            int value = 0, *base = nullptr;
            check_waits_for(late, "the constructor", [&] {
                if (flavor == MPI_WIN_FLAVOR_CREATE) MPI_Win_create(&value, 4, 4, info, MPI_COMM_WORLD, &win);
                if (flavor == MPI_WIN_FLAVOR_DYNAMIC) MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &win);
                if (flavor == MPI_WIN_FLAVOR_ALLOCATE) MPI_Win_allocate(4, 4, info, MPI_COMM_WORLD, &base, &win);
                if (flavor == MPI_WIN_FLAVOR_SHARED) MPI_Win_allocate_shared(4, 4, info, MPI_COMM_WORLD, &base, &win);
            });
            for (const int mode : {MPI_MODE_NOPRECEDE, MPI_MODE_NOSTORE, MPI_MODE_NOPUT, MPI_MODE_NOSUCCEED})
                check_waits_for(late, "MPI_Win_fence", [&] { MPI_Win_fence(mode, win); });
            check_waits_for(late, "MPI_Win_set_info", [&] { MPI_Win_set_info(win, no_locks); });
            check_waits_for(late, "MPI_Win_free", [&] { MPI_Win_free(&win); });
        }
    }
    MPI_Info_free(&no_locks);
}

}  // namespace test
