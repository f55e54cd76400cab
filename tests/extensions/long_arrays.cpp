// MPI_Waitany and its relatives, whose waits are told which request is done.
#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "extensions/ring.hpp"

using namespace test;

CASE(each_request_of_a_long_array_is_reported_when_it_alone_is_done) {
    constexpr int count = 100;
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::mt19937 random(1);  // NOLINT(cert-*): all ranks need the same order.
    for (const bool some : {false, true}) {
        std::ranges::shuffle(order, random);
        std::vector<int> values(count, -1);
        std::vector<int> indices(count);
        std::vector<MPI_Request> requests(count);
        for (int i = 0; i < count; ++i) requests[i] = receive_from_left(values[i], i);
        for (const int next : order) {
            MPI_Barrier(MPI_COMM_WORLD);
            send_right(next, next);
            int done = 1;
            if (some) {
                MPI_Waitsome(count, requests.data(), &done, indices.data(), MPI_STATUSES_IGNORE);
            } else {
                MPI_Waitany(count, requests.data(), indices.data(), MPI_STATUS_IGNORE);
            }
            CHECK(done == 1 && indices[0] == next && values[next] == next && requests[next] == MPI_REQUEST_NULL);
        }
        MPI_Waitany(count, requests.data(), indices.data(), MPI_STATUS_IGNORE);
        CHECK_EQ(indices[0], MPI_UNDEFINED);
    }
}

CASE(a_completion_in_another_array_is_not_taken_for_ones_own) {
    int value = 0;
    int other_value = 0;
    int index = 0;
    int flag = 0;
    std::vector<MPI_Request> other(50, MPI_REQUEST_NULL);
    other.back() = receive_from_left(other_value, 1);
    MPI_Testany(50, other.data(), &index, &flag, MPI_STATUS_IGNORE);
    CHECK_EQ(flag, 0);
    MPI_Request own = receive_from_left(value, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    send_right(2, 0);
    send_right(3, 1);
    MPI_Waitany(1, &own, &index, MPI_STATUS_IGNORE);
    CHECK(index == 0 && value == 2);
    MPI_Waitany(50, other.data(), &index, MPI_STATUS_IGNORE);
    CHECK(index == 49 && other_value == 3);
}
