// Jobs to take checkpoints of. Each says "running" once it is, and goes on until the file `finish` appears.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <thread>
#include <vector>

#include "support/cases.hpp"

namespace test {
namespace {

const bool level_chosen = (thread_level = MPI_THREAD_MULTIPLE) != 0;

void say(const char* line) {
    if (rank == 0) std::puts(line);
}

void say_running() {
    MPI_Barrier(MPI_COMM_WORLD);
    say("running");
}

bool may_finish() { return access("finish", F_OK) == 0; }

bool all_may_finish(MPI_Comm comm) {
    int finish = rank == 0 && may_finish() ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &finish, 1, MPI_INT, MPI_MAX, comm);
    return finish != 0;
}

void idle(bool waits = true) {
    say_running();
    while (waits && !may_finish()) usleep(10'000);
}

int right() { return (rank + 1) % size; }
int left() { return (rank + size - 1) % size; }

/// Messages of every protocol go round the ring, and each shows whether one was lost, repeated or damaged.
void pass_messages(MPI_Comm comm, int round) {
    constexpr int lengths[] = {1, 1, 1, 1, 1, 1, 300, 5'000, 40'000};
    std::vector<std::vector<int>> buffers;
    std::vector<MPI_Request> requests;
    for (const int length : lengths) {
        const std::vector<int>& sent = buffers.emplace_back(length, round * size + rank);
        MPI_Isend(sent.data(), length, MPI_INT, right(), 0, comm, &requests.emplace_back());
    }
    for (const int length : lengths) {
        std::vector<int> received(length);
        MPI_Recv(received.data(), length, MPI_INT, left(), 0, comm, MPI_STATUS_IGNORE);
        CHECK(received == std::vector<int>(length, round * size + left()));
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace

/// Two threads of each rank pass messages. One also counts in a window, and writes to a plain file and through MPI-IO.
CASE(traffic) {
    MPI_Comm second = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &second);
    int* counter = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &counter, &window);
    *counter = 0;
    void* shared_block = nullptr;
    MPI_Alloc_mem(1 << 20, MPI_INFO_NULL, static_cast<void*>(&shared_block));
    MPI_File file = MPI_FILE_NULL;
    MPI_File_open(MPI_COMM_WORLD, "rounds", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    std::ofstream log("log." + std::to_string(rank));

    // These are in the middle of their rendezvous at every checkpoint.
    const std::vector<int> early(100'000, rank);
    MPI_Request early_send = MPI_REQUEST_NULL;
    MPI_Isend(early.data(), static_cast<int>(early.size()), MPI_INT, right(), 1, MPI_COMM_WORLD, &early_send);
    MPI_Message early_message = MPI_MESSAGE_NULL;
    MPI_Mprobe(left(), 1, MPI_COMM_WORLD, &early_message, MPI_STATUS_IGNORE);

    say_running();
    std::jthread other([&] {
        for (int round = 0; !all_may_finish(second); ++round) pass_messages(second, round);
    });
    int rounds = 0;
    for (double time = MPI_Wtime(); !all_may_finish(MPI_COMM_WORLD); ++rounds) {
        pass_messages(MPI_COMM_WORLD, rounds);
        const int one = 1;
        int before = -1;
        MPI_Win_lock(MPI_LOCK_SHARED, right(), 0, window);
        MPI_Fetch_and_op(&one, &before, MPI_INT, right(), 0, MPI_SUM, window);
        MPI_Win_unlock(right(), window);
        CHECK_EQ(before, rounds);
        MPI_File_write_at(file, (rounds * size + rank) * MPI_Offset{sizeof rounds}, &rounds, 1, MPI_INT,
                          MPI_STATUS_IGNORE);
        log << rounds << '\n' << std::flush;
        CHECK(time <= MPI_Wtime());
        time = MPI_Wtime();
    }
    other.join();

    std::vector<int> late(early.size());
    MPI_Mrecv(late.data(), static_cast<int>(late.size()), MPI_INT, &early_message, MPI_STATUS_IGNORE);
    MPI_Wait(&early_send, MPI_STATUS_IGNORE);
    CHECK(late == std::vector<int>(early.size(), left()));
    MPI_File_close(&file);
    MPI_Win_free(&window);
    MPI_Free_mem(shared_block);
    MPI_Comm_free(&second);
    if (rank == 0) std::printf("%d rounds\n", rounds);
}

/// Rank 0 computes outside MPI, while the others are blocked in it.
CASE(computing) {
    say_running();
    while (rank == 0 && !may_finish()) {}
    MPI_Barrier(MPI_COMM_WORLD);
    say("finished");
}

/// The same, but they are in MPI_Finalize.
CASE(finalizing) {
    idle(rank == 0);
    std::exit(MPI_Finalize());
}

/// Its memory is accessed only at the end.
CASE(with_dynamic_window) {
    static int cell = 0;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Aint place = 0;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_attach(window, &cell, sizeof cell);
    MPI_Get_address(&cell, &place);
    MPI_Sendrecv_replace(&place, 1, MPI_AINT, left(), 0, right(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    idle();
    MPI_Win_fence(0, window);
    for (int value = 1; value <= 20; ++value) {
        MPI_Put(&value, 1, MPI_INT, right(), place, 1, MPI_INT, window);
        MPI_Win_fence(0, window);
        CHECK_EQ(cell, value);
        MPI_Win_fence(0, window);
    }
    MPI_Win_free(&window);
}

/// Rank 0 reads a line, and ends the job with that as its status.
CASE(reading) {
    say_running();
    int status = 0;
    if (rank == 0 && std::cin >> status) MPI_Abort(MPI_COMM_WORLD, status);
    MPI_Barrier(MPI_COMM_WORLD);
}

CASE(with_driver) {
    if (rank == size - 1) CHECK(dlopen(std::getenv("DRIVER"), RTLD_NOW) != nullptr);
    idle();
}

CASE(with_spawned_job) {
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        std::string name = "with_spawned_job";
        char* arguments[] = {name.data(), nullptr};
        MPI_Comm_spawn(std::getenv("SUBJECT"), arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
        idle();
    }
    MPI_Barrier(other);
    MPI_Comm_disconnect(&other);
}

}  // namespace test
