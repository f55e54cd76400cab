// Windows on communicators other than MPI_COMM_WORLD.
#include <filesystem>

#include "one_sided/windows.hpp"

namespace test {

CASE(on_a_sessions_communicator_that_is_freed_first) {
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_SINGLE");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    for (const int flavor : flavors) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_create_from_group(group, "windows", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        const Window window(flavor, 1, comm);
        MPI_Comm_free(&comm);
        MPI_Win_fence(0, window);
        MPI_Accumulate(&size, 1, MPI_INT, 0, window.at(0), 1, MPI_INT, MPI_SUM, window);
        MPI_Win_fence(0, window);
        CHECK_EQ(window[0], rank == 0 ? size * size : 0);
    }
    MPI_Group_free(&group);
    MPI_Info_free(&info);
    MPI_Session_finalize(&session);
}

/// The two make their windows at the same moment, and their members have the same ranks.
CASE(on_sibling_communicators) {
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    for (int round = 0; round < 10; ++round) {
        for (const int flavor : flavors) {
            MPI_Barrier(MPI_COMM_WORLD);
            const Window window(flavor, 1, half);
            MPI_Win_fence(0, window);
            MPI_Put(&rank, 1, MPI_INT, window.right(), window.at(window.right()), 1, MPI_INT, window);
            MPI_Win_fence(0, window);
            MPI_Barrier(MPI_COMM_WORLD);
            CHECK_EQ(window[0], 2 * window.left() + rank % 2);
        }
    }
    MPI_Comm_free(&half);
}

/// Within a job an allocated window is direct, and between the jobs it is served, so both ways meet at one target.
CASE(across_jobs) {
    MPI_Comm other = MPI_COMM_NULL, all = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other);
    const bool spawned = other != MPI_COMM_NULL;
    if (!spawned) {
        if (size != 2) return;
        char name[] = "across_jobs";
        char* arguments[] = {name, nullptr};
        MPI_Comm_spawn(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments, 2, MPI_INFO_NULL, 0,
                       MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    }
    MPI_Intercomm_merge(other, spawned, &all);
    for (const int flavor : flavors) {
        check_against_model(flavor, all, 4);
        check_atomicity(flavor, all);
        check_locks(flavor, all);
    }
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&other);
}

}  // namespace test
