// A call that fails half way leaves the window, and the other ranks, as they were.
#include <pthread.h>
#include <sys/mman.h>

#include "one_sided/windows.hpp"

namespace test {

/// It must come before any other window starts the thread.
CASE(a_rank_that_cannot_start_its_thread_fails_them_all) {
    const ErrorsReturn errors;
    pthread_attr_t usual, impossible;
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
    if (rank == 1) CHECK_EQ(pthread_setattr_default_np(&impossible), 0);
    MPI_Win win = MPI_WIN_NULL;
    CHECK_ERROR(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_OTHER, "rank 1 cannot start");
    pthread_setattr_default_np(&usual);
    for (pthread_attr_t* attributes : {&usual, &impossible}) pthread_attr_destroy(attributes);

    const Window window(MPI_WIN_FLAVOR_DYNAMIC, 1);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, window.right(), 0, window);
    MPI_Put(&size, 1, MPI_INT, window.right(), window.at(window.right()), 1, MPI_INT, window);
    MPI_Win_unlock(window.right(), window);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(window[0], size);
}

/// Over TCP the kernel reads the buffer, and so the call gets an error instead of a signal.
CASE(a_put_from_unreadable_memory_does_not_hold_up_its_epoch) {
    constexpr int count = 16'384;
    void* unreadable = mmap(nullptr, count * sizeof(int), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const Window window(MPI_WIN_FLAVOR_CREATE, count);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    const int to = window.right();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, to, 0, window);
    MPI_Put(&size, 1, MPI_INT, to, 0, 1, MPI_INT, window);
    CHECK_ERROR(MPI_Put(unreadable, count - 1, MPI_INT, to, 1, count - 1, MPI_INT, window), MPI_ERR_BUFFER, "readable");
    CHECK_EQ(MPI_Win_unlock(to, window), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(window[0], size);
    munmap(unreadable, count * sizeof(int));
}

}  // namespace test
