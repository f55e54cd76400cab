// MPIX_Get_event_fd.
#include <vector>

#include "extensions/event_loop.hpp"

using namespace test;

CASE(an_event_loop_completes_messages_of_every_length_and_collectives) {
    for (const int length : {1, 1'000, 50'000, 2'000'000}) {
        const std::vector<int> sent(length, rank);
        for (int round = 0; round < (length < 10'000 ? 100 : 3); ++round) {
            std::vector<int> received(length, -1);
            MPI_Request receive = MPI_REQUEST_NULL;
            MPI_Request other = MPI_REQUEST_NULL;
            MPI_Irecv(received.data(), length, MPI_INT, left(), 0, MPI_COMM_WORLD, &receive);
            MPI_Issend(sent.data(), length, MPI_INT, right(), 0, MPI_COMM_WORLD, &other);
            wait_by_polling(receive);
            wait_by_polling(other);
            CHECK_EQ(received.back(), left());
            MPI_Iallreduce(sent.data(), received.data(), length, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &other);
            wait_by_polling(other);
            CHECK_EQ(received.back(), size - 1);
        }
    }
}

CASE(an_event_loop_drains_more_messages_than_an_inbox_holds) {
    constexpr int count = 3'000;
    std::vector<int> values(count);
    std::vector<MPI_Request> requests(count);
    for (MPI_Request& request : requests) MPI_Isend(&size, 1, MPI_INT, right(), 0, MPI_COMM_WORLD, &request);
    for (int& value : values) requests.push_back(receive_from_left(value, 0));
    for (MPI_Request& request : requests) wait_by_polling(request);
    CHECK_EQ(values.back(), size);
}

CASE(what_the_programs_own_calls_complete_leaves_it_readable) {
    int value = 0;
    MPI_Request request = receive_from_left(value, 0);
    const int descriptor = armed_descriptor();
    MPI_Barrier(MPI_COMM_WORLD);
    send_right(1, 0);
    await_earlier_messages();
    CHECK(turns_readable(descriptor, 0) && turns_readable(descriptor, 0));
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    request = receive_from_left(value, 1);
    CHECK_EQ(armed_descriptor(), descriptor);
    MPI_Cancel(&request);
    CHECK(turns_readable(descriptor, 0));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

CASE(it_stays_readable_while_a_test_has_left_callbacks) {
    MPI_Request continuations = started_continuations(MPIX_CONT_POLL_ONLY, 1);
    int calls = 0;
    for (int i = 0; i < 5; ++i) MPIX_Continueall(0, nullptr, count_call, &calls, 0, MPI_STATUSES_IGNORE, continuations);
    wait_by_polling(continuations);
    CHECK_EQ(calls, 5);
    MPI_Request_free(&continuations);
}

CASE(arming_makes_it_unreadable_when_nothing_happens) {
    // Traffic that is still under way, and a network's own timers, may wake it a few times.
    int tries = 1;
    while (turns_readable(armed_descriptor(), 0)) CHECK(++tries < 100'000);
    const ErrorsReturn on_self(MPI_COMM_SELF);
    CHECK_ERROR(MPIX_Get_event_fd(nullptr), MPI_ERR_ARG, "fd is a null pointer");
}
