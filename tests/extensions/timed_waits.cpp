// Waits with a time limit.
#include <array>
#include <cmath>
#include <limits>

#include "extensions/ring.hpp"

using namespace test;

CASE(when_time_is_up_the_requests_stay_valid) {
    std::array<int, 2> values{};
    std::array requests{receive_from_left(values[0], 0), receive_from_left(values[1], 1)};
    const std::array before = requests;
    int flag = 1;
    int index = 0;
    for (const double seconds : {0.0, 1e-12, 0.02}) {
        const double start = MPI_Wtime();
        MPIX_Wait_timeout(requests.data(), seconds, &flag, MPI_STATUS_IGNORE);
        CHECK_EQ(std::exchange(flag, 1), 0);
        MPIX_Waitany_timeout(2, requests.data(), seconds, &index, &flag, MPI_STATUS_IGNORE);
        CHECK(std::exchange(flag, 1) == 0 && index == MPI_UNDEFINED);
        CHECK(MPI_Wtime() - start >= 2 * seconds);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    send_right(11, 1);
    await_earlier_messages();
    MPIX_Waitall_timeout(2, requests.data(), 0.01, &flag, MPI_STATUSES_IGNORE);
    CHECK(flag == 0 && requests == before);
    MPI_Status status;
    MPIX_Waitany_timeout(2, requests.data(), 100, &index, &flag, &status);
    CHECK(flag == 1 && index == 1 && status.MPI_TAG == 1 && values[1] == 11 && requests[1] == MPI_REQUEST_NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    send_right(10, 0);
    std::array<MPI_Status, 2> statuses{};
    MPIX_Waitall_timeout(2, requests.data(), 100, &flag, statuses.data());
    CHECK(flag == 1 && values[0] == 10 && statuses[0].MPI_TAG == 0 && statuses[1].MPI_TAG == MPI_ANY_TAG);
}

CASE(any_limit_makes_progress) {
    for (const double seconds : {0.0, 1e-9, 1000.0, 9.9e8, 1e300, std::numeric_limits<double>::infinity()}) {
        int value = 0;
        int flag = 0;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Iallreduce(&size, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        do {
            MPIX_Wait_timeout(&request, seconds, &flag, MPI_STATUS_IGNORE);
        } while (flag == 0 && seconds < 1);
        CHECK(flag == 1 && request == MPI_REQUEST_NULL && value == size * size);
    }
}

CASE(with_no_active_request_a_timed_wait_returns_at_once) {
    MPI_Request request = MPI_REQUEST_NULL;
    std::array<int, 3> flags{};
    int index = 0;
    MPIX_Wait_timeout(&request, 1000, flags.data(), MPI_STATUS_IGNORE);
    MPIX_Waitall_timeout(1, &request, 1000, &flags[1], MPI_STATUSES_IGNORE);
    MPIX_Waitany_timeout(1, &request, 1000, &index, &flags[2], MPI_STATUS_IGNORE);
    CHECK(flags == (std::array{1, 1, 1}) && index == MPI_UNDEFINED);
}

CASE(a_timed_wait_reports_errors) {
    const ErrorsReturn on_world;
    const ErrorsReturn on_self(MPI_COMM_SELF);
    int value = 0;
    int flag = 0;
    MPI_Request request = receive_from_left(value, 0);
    CHECK_ERROR(MPIX_Wait_timeout(&request, -1, &flag, MPI_STATUS_IGNORE), MPI_ERR_ARG, "seconds is -1");
    CHECK_ERROR(MPIX_Waitall_timeout(1, &request, NAN, &flag, MPI_STATUSES_IGNORE), MPI_ERR_ARG, "seconds is nan");
    CHECK_ERROR(MPIX_Waitany_timeout(1, &request, 1, &value, nullptr, MPI_STATUS_IGNORE), MPI_ERR_ARG, "flag");
    const double too_long = 0;
    MPI_Send(&too_long, 2, MPI_INT, right(), 0, MPI_COMM_WORLD);
    CHECK_ERROR(MPIX_Wait_timeout(&request, 100, &flag, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE, "");
    CHECK(flag == 1 && request == MPI_REQUEST_NULL);
}
