// A long message arrives although its sender leaves MPI just after it has been asked for the data, and stays away.
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

/// A sandbox may forbid it, and then only the sender can deliver.
bool receiver_may_read_sender() {
    std::array<long, 2> sender{getpid(), reinterpret_cast<long>(&rank)};
    MPI_Bcast(sender.data(), 2, MPI_LONG, 0, MPI_COMM_WORLD);
    int allowed = 0;
    const iovec here{&allowed, sizeof allowed};
    const iovec there{reinterpret_cast<void*>(sender[1]), sizeof allowed};
    allowed = process_vm_readv(static_cast<pid_t>(sender[0]), &here, 1, &there, 1, 0) > 0 ? 1 : 0;
    MPI_Bcast(&allowed, 1, MPI_INT, 1, MPI_COMM_WORLD);
    return allowed != 0;
}

/// The sender is inside MPI_Recv when the receiver matches, and that call's message is ahead of the request for data.
/// With `stays_away`, the sender waits outside MPI until the receive is complete, and the receiver then does the same
/// for the send. Else the sender comes back at about the time when the receiver gives up on it, and overwrites its
/// buffer as soon as it may.
void leave_in_each_round(bool stays_away, void (*complete)(MPI_Request&)) {
    int* flag = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate_shared(rank == 0 ? sizeof(int) : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &flag, &window);
    MPI_Aint bytes = 0;
    int unit = 0;
    MPI_Win_shared_query(window, 0, &bytes, &unit, &flag);
    const std::atomic_ref steps(*flag);
    if (rank == 0) steps = 0;
    for (int round = 0; round < 60; ++round) {
        std::vector<int> expected(round % 2 == 0 ? 20'000 : 300'000);
        std::iota(expected.begin(), expected.end(), round);
        std::vector<int> data = rank == 0 ? expected : std::vector<int>(expected.size());
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) {
            MPI_Isend(data.data(), data.size(), MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
            MPI_Recv(nullptr, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            usleep(10 * round);
            while (stays_away && steps == 2 * round) usleep(100);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            std::ranges::fill(data, -1);
            ++steps;
        } else if (rank == 1) {
            MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            usleep(2000);  // The sender falls asleep, and so is slow to leave.
            MPI_Send(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
            MPI_Irecv(data.data(), data.size(), MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
            complete(request);
            CHECK(data == expected);
            ++steps;
            while (stays_away && steps == 2 * round + 1) usleep(100);
        }
    }
    MPI_Win_free(&window);
}

void by_waiting(MPI_Request& request) { MPI_Wait(&request, MPI_STATUS_IGNORE); }

void by_testing(MPI_Request& request) {
    for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

}  // namespace

CASE(a_wait_does_without_it) { leave_in_each_round(receiver_may_read_sender(), by_waiting); }
CASE(tests_do_without_it) { leave_in_each_round(receiver_may_read_sender(), by_testing); }
CASE(it_comes_back_meanwhile) { leave_in_each_round(false, by_testing); }
