// What a rank has finished is delivered while it is away from MPI. It stays away until then, so a fault is a hang.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

/// A signal that does not go through MPI: a file, named after the launcher that all ranks share.
std::string flag_file(const char* name) { return "away." + show(getppid()) + "." + name; }
void raise_flag(const char* name) { const std::ofstream file(flag_file(name)); }
void await_flag(const char* name) {
    while (!std::filesystem::remove(flag_file(name))) usleep(1000);
}

constexpr int flood = 3000;

void receive_many(int source, int count) {
    for (int i = 0, value = -1; i < count; ++i) {
        MPI_Recv(&value, 1, MPI_INT, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(value, i);
    }
}

/// Starts sends without waiting for them, and stays away until `flag`.
void send_and_leave(int destination, int count, const char* started, const char* flag) {
    std::vector<int> values(count);
    std::vector<MPI_Request> requests(count);
    for (int i = 0; i < count; ++i)
        MPI_Isend(&(values[i] = i), 1, MPI_INT, destination, 0, MPI_COMM_WORLD, &requests[i]);
    raise_flag(started);
    await_flag(flag);
    MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
}

void receive_once_started(int source, int count) {
    await_flag("started");
    receive_many(source, count);
    raise_flag("received");
}

}  // namespace

// This comes first, while there are no connections.
CASE(a_first_message) {
    if (rank == 0) send_and_leave(1, 1, "started", "received");
    if (rank == 1) receive_once_started(0, 1);
}

CASE(messages_behind_a_full_inbox) {
    if (rank == 0) send_and_leave(1, flood, "started", "received");
    if (rank == 1) receive_once_started(0, flood);
}

// Together the long messages are more than any link holds. The first rounds make a socket's buffers grow.
CASE(a_short_send_does_not_wait_behind_long_ones) {
    constexpr int messages = 12;
    std::vector<char> data(1'000'000);
    std::vector<MPI_Request> requests(messages);
    for (const bool away : {false, false, true}) {
        if (rank == 0) {
            if (away) await_flag("left");
            for (MPI_Request& request : requests)
                MPI_Isend(data.data(), data.size(), MPI_CHAR, 1, 1, MPI_COMM_WORLD, &request);
            MPI_Send(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
            if (away) raise_flag("sent");
            MPI_Waitall(messages, requests.data(), MPI_STATUSES_IGNORE);
        } else if (rank == 1) {
            if (away) raise_flag("left");
            if (away) await_flag("sent");
            receive_many(0, 1);
            for (int i = 0; i < messages; ++i)
                MPI_Recv(data.data(), data.size(), MPI_CHAR, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

CASE(an_acknowledgement_behind_a_full_inbox) {
    int value = 0;
    if (rank == 0) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Issend(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        raise_flag("offered");
        await_flag("matched");
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        raise_flag("acknowledged");
        receive_many(2, flood);
        raise_flag("drained");
    } else if (rank == 1) {
        await_flag("flooded");
        receive_many(0, 1);
        raise_flag("matched");
        await_flag("acknowledged");
    } else {
        await_flag("offered");
        send_and_leave(0, flood, "flooded", "drained");
    }
}
