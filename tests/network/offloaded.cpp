// Windows that network cards reach. These cases are for jobs in which they do, also for atomic operations.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <numeric>
#include <vector>

#include "support/cases.hpp"

using test::rank;
using test::size;

namespace {

/// Zeroed, with displacements in bytes, and in an epoch of MPI_Win_lock_all.
template <class Content>
struct Window {
    Window() {
        MPI_Info hints = MPI_INFO_NULL;
        MPI_Info_create(&hints);
        MPI_Info_set(hints, "mpi_accumulate_granularity", "1");
        MPI_Win_allocate(sizeof(Content), 1, hints, MPI_COMM_WORLD, static_cast<void*>(&own), &handle);
        MPI_Info_free(&hints);
        new (own) Content{};
        MPI_Win_lock_all(MPI_MODE_NOCHECK, handle);
        synchronize();
    }
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window() {
        MPI_Win_unlock_all(handle);
        MPI_Win_free(&handle);
    }

    void synchronize() const {
        MPI_Win_flush_all(handle);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_sync(handle);
    }

    Content* own = nullptr;
    MPI_Win handle = MPI_WIN_NULL;
};

struct Counters {
    std::int64_t whole;
    double real;
    std::int32_t spread[4];
    std::int32_t highest;
    std::int16_t narrow;  ///< No card takes this.
};

bool is_stopped(pid_t pid) {
    std::ifstream status("/proc/" + std::to_string(pid) + "/status");
    std::string word;
    while (status >> word && word != "State:") {}
    return status >> word && word == "T";
}

void put_and_get_back(MPI_Win window, MPI_Aint place, int count) {
    const std::vector<int> sent(count, count);
    std::vector<int> read(count);
    MPI_Put(sent.data(), count, MPI_INT, 1, place, count, MPI_INT, window);
    MPI_Win_flush(1, window);
    MPI_Get(read.data(), count, MPI_INT, 1, place, count, MPI_INT, window);
    MPI_Win_flush(1, window);
    CHECK_EQ(read, sent);
}

/// For rank 0, which has to be on another host of rank 1's machine, and to have a card that works without its target.
void access_stopped_target(MPI_Win window, MPI_Aint place, pid_t target) {
    CHECK_EQ(kill(target, SIGSTOP), 0);
    while (!is_stopped(target)) usleep(1000);
    for (const int count : {1, 3000, 100'000}) put_and_get_back(window, place, count);
    CHECK_EQ(kill(target, SIGCONT), 0);
}

/// Rank 1 attaches pages, always at the same address, and all ranks have a shared lock.
struct DynamicWindow {
    static constexpr MPI_Aint bytes = 100'000 * sizeof(int);

    DynamicWindow() {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &handle);
        MPI_Win_lock_all(MPI_MODE_NOCHECK, handle);
        MPI_Get_address(own, &place);
        MPI_Bcast(&place, 1, MPI_AINT, 1, MPI_COMM_WORLD);
    }
    DynamicWindow(const DynamicWindow&) = delete;
    DynamicWindow& operator=(const DynamicWindow&) = delete;
    ~DynamicWindow() {
        MPI_Win_unlock_all(handle);
        MPI_Win_free(&handle);
        munmap(own, bytes);
    }

    static int* map(int* at) {
        const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (at != nullptr ? MAP_FIXED : 0);
        return static_cast<int*>(mmap(at, bytes, PROT_READ | PROT_WRITE, flags, -1, 0));
    }

    /// Afterwards, rank 0 has been served often enough to have the key.
    void attach_new_pages() const {
        if (rank == 1) MPI_Win_attach(handle, map(own), bytes);
        MPI_Barrier(MPI_COMM_WORLD);
        for (int count = 1; rank == 0 && count <= 10; ++count) put_and_get_back(handle, place, count);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_sync(handle);
    }

    int* own = map(nullptr);
    MPI_Aint place = 0;
    MPI_Win handle = MPI_WIN_NULL;
};

pid_t pid_of(int owner) {
    pid_t pid = getpid();
    MPI_Bcast(&pid, sizeof pid, MPI_BYTE, owner, MPI_COMM_WORLD);
    return pid;
}

}  // namespace

/// The target takes part, and so may ranks that share its memory.
CASE(updates_of_all_kinds_are_atomic_together) {
    constexpr int rounds = 50;
    const Window<Counters> window;
    const MPI_Win win = window.handle;
    MPI_Datatype every_other = MPI_DATATYPE_NULL;
    MPI_Type_vector(2, 1, 2, MPI_INT32_T, &every_other);
    MPI_Type_commit(&every_other);
    const Counters one{1, 0.5, {1, 2}, rank, 1};
    for (int round = 0; round < rounds; ++round) {
        MPI_Accumulate(&one.real, 1, MPI_DOUBLE, 0, offsetof(Counters, real), 1, MPI_DOUBLE, MPI_SUM, win);
        MPI_Accumulate(one.spread, 2, MPI_INT32_T, 0, offsetof(Counters, spread), 1, every_other, MPI_SUM, win);
        MPI_Accumulate(&one.highest, 1, MPI_INT32_T, 0, offsetof(Counters, highest), 1, MPI_INT32_T, MPI_MAX, win);
        MPI_Accumulate(&one.narrow, 1, MPI_INT16_T, 0, offsetof(Counters, narrow), 1, MPI_INT16_T, MPI_SUM, win);
        MPI_Accumulate(&one.whole, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_PROD, win);
        std::int64_t seen = 0;
        MPI_Fetch_and_op(&one.whole, &seen, MPI_INT64_T, 0, 0, MPI_SUM, win);
        MPI_Win_flush(0, win);
        for (std::int64_t expected = -1; seen != expected;) {
            expected = seen;
            const std::int64_t wanted = expected + 1;
            MPI_Compare_and_swap(&wanted, &expected, &seen, MPI_INT64_T, 0, 0, win);
            MPI_Win_flush_local(0, win);
        }
    }
    MPI_Type_free(&every_other);
    window.synchronize();
    if (rank != 0) return;
    const Counters& sum = *window.own;
    CHECK_EQ(sum.whole, 2 * rounds * size);
    CHECK_EQ(sum.real, 0.5 * rounds * size);
    CHECK_EQ(std::vector(sum.spread, sum.spread + 4), std::vector{rounds * size, 0, 2 * rounds * size, 0});
    CHECK_EQ(sum.highest, size - 1);
    CHECK_EQ(sum.narrow, rounds * size);
}

CASE(updates_of_one_origin_keep_their_order) {
    const Window<int> window;
    std::vector<int> values(200);
    std::vector<int> before(values.size() + 1);
    std::iota(values.begin(), values.end(), 1);
    const int target = (rank + 1) % size;
    for (std::size_t i = 0; i < values.size(); ++i)
        MPI_Fetch_and_op(&values[i], &before[i], MPI_INT, target, 0, MPI_REPLACE, window.handle);
    MPI_Fetch_and_op(nullptr, &before.back(), MPI_INT, target, 0, MPI_NO_OP, window.handle);
    MPI_Win_flush(target, window.handle);
    CHECK_EQ(std::vector(before.begin() + 1, before.end()), values);
}

CASE(an_element_that_is_not_aligned_is_refused) {
    const Window<Counters> window;
    MPI_Win_set_errhandler(window.handle, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Accumulate(&rank, 1, MPI_INT, 0, 2, 1, MPI_INT, MPI_SUM, window.handle), MPI_ERR_DISP,
                "mpi_accumulate_granularity");
}

CASE(puts_and_gets_reach_a_stopped_target) {
    const Window<std::array<int, 100'000>> window;
    const pid_t target = pid_of(1);
    if (rank == 0) {
        put_and_get_back(window.handle, 0, 1);  // This fetches the key.
        access_stopped_target(window.handle, 0, target);
    }
    window.synchronize();
    if (rank == 1) CHECK_EQ((*window.own)[99'999], 100'000);
}

CASE(attached_memory_is_reached_in_a_stopped_target) {
    const DynamicWindow window;
    const pid_t target = pid_of(1);
    window.attach_new_pages();
    if (rank == 0) access_stopped_target(window.handle, window.place, target);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(window.handle);
    if (rank == 1) CHECK_EQ(window.own[99'999], 100'000);
}

CASE(a_key_ends_with_its_attachment) {
    const DynamicWindow window;
    MPI_Win_set_errhandler(window.handle, MPI_ERRORS_RETURN);
    for (int round = 0; round < 3; ++round) {
        window.attach_new_pages();
        if (rank == 1) {
            CHECK_EQ(window.own[9], 10);
            MPI_Win_detach(window.handle, window.own);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) {
            MPI_Put(&round, 1, MPI_INT, 1, window.place, 1, MPI_INT, window.handle);
            CHECK_ERROR(MPI_Win_flush(1, window.handle), MPI_ERR_RMA_RANGE, "attached");
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

CASE(detaching_does_not_wait_for_an_origin_to_call_mpi) {
    static volatile std::sig_atomic_t detached = 0;
    std::signal(SIGUSR1, [](int) { detached = 1; });
    const DynamicWindow window;
    const pid_t origin = pid_of(0);
    window.attach_new_pages();
    if (rank == 1) {
        MPI_Win_detach(window.handle, window.own);
        CHECK_EQ(kill(origin, SIGUSR1), 0);
    }
    while (rank == 0 && detached == 0) usleep(1000);
}
