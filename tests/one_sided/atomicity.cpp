// Ranks that contend for the same elements and locks.
#include <unistd.h>

#include "one_sided/windows.hpp"

namespace test {

/// Every form of update adds to the first value of rank 0, whose owner takes part too.
void check_atomicity(int flavor, MPI_Comm comm) {
    constexpr int length = 3000;
    constexpr int rounds = 30;
    const Window<long> window(flavor, length, comm);
    const std::vector<long> ones(length, 1);
    const Type every_other([](MPI_Datatype* made) { MPI_Type_vector(length / 2, 1, 2, MPI_LONG, made); });
    MPI_Win_lock_all(0, window);
    for (long round = 0, last_seen = -1; round < rounds; ++round) {
        MPI_Accumulate(ones.data(), length, MPI_LONG, 0, window.at(0), length, MPI_LONG, MPI_SUM, window);
        MPI_Accumulate(ones.data(), length / 2, MPI_LONG, 0, window.at(0), 1, every_other, MPI_SUM, window);
        long seen = 0;
        MPI_Fetch_and_op(ones.data(), &seen, MPI_LONG, 0, window.at(0), MPI_SUM, window);
        MPI_Win_flush(0, window);
        CHECK(seen >= last_seen + 3);
        for (long expected = -1; seen != expected;) {
            expected = seen;
            const long wanted = expected + 1;
            MPI_Compare_and_swap(&wanted, &expected, &seen, MPI_LONG, 0, window.at(0), window);
            MPI_Win_flush_local(0, window);
        }
        last_seen = seen;
    }
    MPI_Win_unlock_all(window);
    MPI_Barrier(comm);
    for (int i = 0; window.rank == 0 && i < length; ++i)
        CHECK_EQ(window[i], (i == 0 ? 4 : 2 - i % 2) * long{rounds} * window.size);
}

/// Writers raise two values one after the other, without atomics. Readers must find them equal.
void check_locks(int flavor, MPI_Comm comm) {
    constexpr int rounds = 40;
    const Window window(flavor, 2, comm);
    const int owner = window.size - 1;
    for (int round = 0; round < rounds; ++round) {
        int values[2];
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, window);
        for (int i = 0; i < 2; ++i) {
            MPI_Get(&values[i], 1, MPI_INT, owner, window.at(owner, i), 1, MPI_INT, window);
            MPI_Win_flush(owner, window);
            ++values[i];
            MPI_Put(&values[i], 1, MPI_INT, owner, window.at(owner, i), 1, MPI_INT, window);
            MPI_Win_flush_all(window);
        }
        MPI_Win_unlock(owner, window);
        round % 2 == 0 ? MPI_Win_lock(MPI_LOCK_SHARED, owner, 0, window) : MPI_Win_lock_all(0, window);
        MPI_Get(values, 2, MPI_INT, owner, window.at(owner), 2, MPI_INT, window);
        round % 2 == 0 ? MPI_Win_unlock(owner, window) : MPI_Win_unlock_all(window);
        CHECK_EQ(values[0], values[1]);
    }

    MPI_Barrier(comm);

    // Each rank in turn holds the lock until all the others have had the chance to queue for it.
    for (int holder = 0; holder < window.size; ++holder) {
        int seen = -1;
        if (window.rank == holder) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, window);
        MPI_Barrier(comm);
        if (window.rank == holder) {
            MPI_Get(&seen, 1, MPI_INT, owner, window.at(owner), 1, MPI_INT, window);
            MPI_Put(&holder, 1, MPI_INT, owner, window.at(owner, 1), 1, MPI_INT, window);
        } else {
            MPI_Win_lock(MPI_LOCK_SHARED, owner, 0, window);
            MPI_Get(&seen, 1, MPI_INT, owner, window.at(owner, 1), 1, MPI_INT, window);
        }
        MPI_Win_unlock(owner, window);
        MPI_Barrier(comm);
        if (window.rank != holder) CHECK_EQ(seen, holder);
    }
    if (window.rank == owner) CHECK_EQ(window[0], rounds * window.size);
}

CASE(updates_are_atomic) {
    for (const int flavor : flavors) check_atomicity(flavor, MPI_COMM_WORLD);
}

CASE(locks_exclude) {
    for (const int flavor : flavors) check_locks(flavor, MPI_COMM_WORLD);
}

CASE(shared_locks_are_held_together) {
    for (const int flavor : flavors) {
        const Window window(flavor, 1);
        CHECK_EQ(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window), MPI_SUCCESS);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_unlock(0, window);
    }
}

CASE(polling_readers_let_a_writer_in) {
    for (const int flavor : flavors) {
        const Window window(flavor, 1);
        if (rank == 0) usleep(10'000);  // The pause only gives the readers time to begin.
        for (int flag = rank == 0 ? 1 : 0, writes = flag; flag == 0 || writes > 0; writes = 0) {
            MPI_Win_lock(rank == 0 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window);
            rank == 0 ? MPI_Put(&flag, 1, MPI_INT, 0, window.at(0), 1, MPI_INT, window)
                      : MPI_Get(&flag, 1, MPI_INT, 0, window.at(0), 1, MPI_INT, window);
            MPI_Win_unlock(0, window);
        }
        if (rank == 0) CHECK_EQ(window[0], 1);
    }
}

}  // namespace test
