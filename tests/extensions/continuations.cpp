// MPIX_Continue and its relatives.
#include <mpi-ext.h>

#include <array>
#include <functional>
#include <vector>

#include "extensions/ring.hpp"

static_assert(OMPI_HAVE_MPI_EXT_CONTINUE);

using namespace test;

namespace {

using Action = std::function<int(int error)>;

int run_action(int error, void* action) { return (*static_cast<Action*>(action))(error); }

/// A callback that is due at once.
void attach_to_nothing(MPIX_Continue_cb_function* callback, void* data, int flags, MPI_Request continuations) {
    MPIX_Continueall(0, nullptr, callback, data, flags, MPI_STATUSES_IGNORE, continuations);
}

/// Its receive fails, because the message is too long.
void send_too_much(int tag, MPI_Comm comm) {
    const std::array<int, 2> values{};
    MPI_Send(values.data(), 2, MPI_INT, right(), tag, comm);
}

}  // namespace

CASE(a_callback_finds_the_data_the_status_and_a_null_handle) {
    MPI_Request continuations = started_continuations();
    int value = -1;
    int calls = 0;
    MPI_Status status;
    MPI_Request request = receive_from_left(value, 7);
    Action action = [&](int error) {
        CHECK_EQ(error, MPI_SUCCESS);
        CHECK_EQ(value, left());
        CHECK(request == MPI_REQUEST_NULL);
        CHECK(status.MPI_SOURCE == left() && status.MPI_TAG == 7 && status.MPI_ERROR == MPI_SUCCESS);
        return count_call(error, &calls);
    };
    MPIX_Continue(&request, run_action, &action, 0, &status, continuations);
    CHECK(!is_done(continuations));
    MPI_Barrier(MPI_COMM_WORLD);
    send_right(rank, 7);
    wait_and_free(continuations);
    CHECK_EQ(calls, 1);
}

CASE(one_callback_for_requests_of_every_kind) {
    MPI_Request continuations = started_continuations();
    std::vector<int> sent(100'000, rank);
    std::vector<int> received(sent.size(), -1);
    std::array<MPI_Request, 7> requests{};
    std::array<MPI_Status, 7> statuses{};
    MPI_Recv_init(received.data(), received.size(), MPI_INT, left(), 0, MPI_COMM_WORLD, requests.data());
    const MPI_Request persistent = requests[0];
    for (int round = 1, calls = 0; round <= 3; ++round) {
        int sum = 0;
        MPI_Start(requests.data());
        MPI_Isend(sent.data(), sent.size(), MPI_INT, right(), 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Iallreduce(&round, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[2]);
        MPI_Irecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[3]);
        requests[4] = MPI_REQUEST_NULL;
        for (const int i : {5, 6}) MPI_Isend(nullptr, 0, MPI_INT, right(), 1, MPI_COMM_WORLD, &requests.at(i));
        MPIX_Continueall(7, requests.data(), count_call, &calls, 0, statuses.data(), continuations);
        for (int i = 0; i < 2; ++i) MPI_Recv(nullptr, 0, MPI_INT, left(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&continuations, MPI_STATUS_IGNORE);
        CHECK_EQ(calls, round);
        CHECK_EQ(sum, round * size);
        CHECK_EQ(std::exchange(received.back(), -1), left());
        CHECK(statuses[0].MPI_SOURCE == left() && statuses[3].MPI_SOURCE == MPI_PROC_NULL);
        CHECK_EQ(statuses[4].MPI_TAG, MPI_ANY_TAG);
        for (std::size_t i = 0; i < requests.size(); ++i)
            CHECK(requests.at(i) == (i == 0 ? persistent : MPI_REQUEST_NULL));
        MPI_Start(&continuations);
    }
    MPI_Request_free(requests.data());
    MPI_Request_free(&continuations);
}

CASE(when_a_callback_that_is_due_at_once_runs) {
    MPI_Request continuations = MPI_REQUEST_NULL;
    int calls = 0;
    MPIX_Continue_init(0, 0, MPI_INFO_NULL, &continuations);
    attach_to_nothing(count_call, &calls, 0, continuations);
    await_earlier_messages();
    CHECK(is_done(continuations));  // As any inactive request is.
    CHECK_EQ(calls, 0);
    MPI_Start(&continuations);
    MPI_Wait(&continuations, MPI_STATUS_IGNORE);
    CHECK_EQ(calls, 1);

    MPI_Start(&continuations);
    attach_to_nothing(count_call, &calls, 0, continuations);
    CHECK_EQ(calls, 2);
    attach_to_nothing(count_call, &calls, MPIX_CONT_DEFER_COMPLETE, continuations);
    CHECK_EQ(calls, 2);
    wait_and_free(continuations);
    CHECK_EQ(calls, 3);
}

CASE(a_callback_runs_while_the_program_waits_for_something_else) {
    MPI_Request continuations = started_continuations();
    int value = -1;
    MPI_Request request = receive_from_left(value, 0);
    Action answer = [&](int) { return MPI_Send(&value, 1, MPI_INT, left(), 1, MPI_COMM_WORLD); };
    MPIX_Continue(&request, run_action, &answer, 0, MPI_STATUS_IGNORE, continuations);
    send_right(rank + 10, 0);
    int echo = -1;
    MPI_Recv(&echo, 1, MPI_INT, right(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(echo, rank + 10);
    wait_and_free(continuations);
}

CASE(callbacks_do_not_run_inside_one_another) {
    MPI_Request continuations = started_continuations();
    int left_to_run = 300;
    bool inside = false;
    Action again = [&](int) {
        CHECK(!std::exchange(inside, true));
        if (--left_to_run > 0) attach_to_nothing(run_action, &again, 0, continuations);
        int flag = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
        inside = false;
        return MPI_SUCCESS;
    };
    attach_to_nothing(run_action, &again, 0, continuations);
    wait_and_free(continuations);
    CHECK_EQ(left_to_run, 0);
}

CASE(poll_only_callbacks_run_in_tests_of_their_request) {
    MPI_Request continuations = started_continuations(MPIX_CONT_POLL_ONLY, 2);
    int calls = 0;
    for (int i = 0; i < 5; ++i) attach_to_nothing(count_call, &calls, 0, continuations);
    await_earlier_messages();
    CHECK_EQ(calls, 0);
    for (const int expected : {2, 4, 5}) {
        CHECK_EQ(is_done(continuations), expected == 5);
        CHECK_EQ(calls, expected);
    }
    MPI_Request_free(&continuations);
}

CASE(every_way_of_completing_polls) {
    std::array requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Request* all = requests.data();
    int flag = 0;
    std::array<int, 2> indices{};
    int* index = indices.data();
    const std::vector<std::function<void()>> ways = {
        [&] { flag = MPI_Wait(all + 1, MPI_STATUS_IGNORE) == MPI_SUCCESS; },
        [&] { flag = MPI_Waitall(2, all, MPI_STATUSES_IGNORE) == MPI_SUCCESS; },
        [&] { flag = MPI_Waitany(2, all, index, MPI_STATUS_IGNORE) == MPI_SUCCESS; },
        [&] { MPI_Waitsome(2, all, &flag, index, MPI_STATUSES_IGNORE); },
        [&] { MPI_Testall(2, all, &flag, MPI_STATUSES_IGNORE); },
        [&] { MPI_Testany(2, all, index, &flag, MPI_STATUS_IGNORE); },
        [&] { MPI_Testsome(2, all, &flag, index, MPI_STATUSES_IGNORE); },
        [&] { MPI_Request_get_status(all[1], &flag, MPI_STATUS_IGNORE); },
        [&] { MPIX_Wait_timeout(all + 1, 100, &flag, MPI_STATUS_IGNORE); },
        [&] { MPIX_Waitall_timeout(2, all, 100, &flag, MPI_STATUSES_IGNORE); },
        [&] { MPIX_Waitany_timeout(2, all, 100, index, &flag, MPI_STATUS_IGNORE); },
    };
    for (const auto& way : ways) {
        requests[1] = started_continuations(MPIX_CONT_POLL_ONLY, 1);
        int calls = 0;
        int value = 0;
        MPI_Request receive = receive_from_left(value, 0);
        MPIX_Continue(&receive, count_call, &calls, 0, MPI_STATUS_IGNORE, requests[1]);
        attach_to_nothing(count_call, &calls, 0, requests[1]);
        send_right(1, 0);
        for (flag = 0; flag == 0;) way();
        CHECK_EQ(calls, 2);
        MPI_Request_free(&requests[1]);
    }
}

CASE(as_pika_calls_it) {
    MPI_Request continuations = MPI_REQUEST_NULL;
    MPIX_Continue_init(MPIX_CONT_POLL_ONLY, MPI_UNDEFINED, MPI_INFO_NULL, &continuations);
    int calls = 0;
    int value = 0;
    MPI_Request request = receive_from_left(value, 0);
    MPIX_Continue(&request, count_call, &calls, MPIX_CONT_POLL_ONLY | MPIX_CONT_INVOKE_FAILED, MPI_STATUSES_IGNORE,
                  continuations);
    send_right(5, 0);
    while (calls == 0) {
        if (is_done(continuations)) MPI_Start(&continuations);
    }
    CHECK_EQ(value, 5);
    MPI_Request_free(&continuations);
}

CASE(released_handles_are_not_touched_again) {
    for (const int flag : {MPIX_CONT_REQUESTS_FREE, MPIX_CONT_REQBUF_VOLATILE}) {
        MPI_Request continuations = started_continuations();
        int calls = 0;
        int frees = 0;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Grequest_start(
            nullptr, [](void* state) { return count_call(MPI_SUCCESS, state); }, nullptr, &frees, &request);
        const MPI_Request copy = request;
        MPIX_Continue(&request, count_call, &calls, flag, MPI_STATUS_IGNORE, continuations);
        CHECK(request == MPI_REQUEST_NULL);
        request = continuations;
        MPI_Grequest_complete(copy);
        MPI_Wait(&continuations, MPI_STATUS_IGNORE);
        CHECK(calls == 1 && frees == 1 && request == continuations);
        MPI_Request_free(&continuations);
    }
}

CASE(a_freed_continuation_request_still_runs_its_callbacks) {
    for (const int flags : {0, MPIX_CONT_POLL_ONLY}) {
        MPI_Request continuations = MPI_REQUEST_NULL;
        MPIX_Continue_init(flags, 0, MPI_INFO_NULL, &continuations);
        int value = 0;
        MPI_Request request = receive_from_left(value, 0);
        Action tell = [](int) { return MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF); };
        MPIX_Continue(&request, run_action, &tell, 0, MPI_STATUS_IGNORE, continuations);
        MPI_Request_free(&continuations);
        send_right(3, 0);
        MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        CHECK_EQ(value, 3);
    }
}

CASE(a_continuation_request_can_have_a_continuation) {
    MPI_Request inner = started_continuations();
    MPI_Request outer = started_continuations();
    int value = 0;
    int calls = 0;
    MPI_Request request = receive_from_left(value, 0);
    Action afterwards = [&](int) { return std::exchange(calls, 10) == 1 ? MPI_SUCCESS : MPI_ERR_OTHER; };
    MPIX_Continue(&request, count_call, &calls, 0, MPI_STATUS_IGNORE, inner);
    MPIX_Continue(&inner, run_action, &afterwards, 0, MPI_STATUS_IGNORE, outer);
    send_right(1, 0);
    wait_and_free(outer);
    CHECK_EQ(calls, 10);
    MPI_Request_free(&inner);
}

CASE(a_failed_request_is_raised_on_its_own_communicator) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Request continuations = started_continuations();
    std::array<int, 2> values{};
    int skipped = 0;
    int later = 0;
    MPI_Status status;
    MPI_Request failing = receive_from_left(values[0], 0, comm);
    MPI_Request sound = receive_from_left(values[1], 1, comm);
    MPIX_Continue(&failing, count_call, &skipped, 0, &status, continuations);
    MPIX_Continue(&sound, count_call, &later, 0, MPI_STATUS_IGNORE, continuations);
    send_too_much(0, comm);
    CHECK_ERROR(MPI_Wait(&continuations, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE, "");
    CHECK_ERROR(status.MPI_ERROR, MPI_ERR_TRUNCATE, "");
    CHECK(skipped == 0 && failing == MPI_REQUEST_NULL);
    std::array<void*, 3> failed{};
    int count = 3;
    MPIX_Continue_get_failed(continuations, &count, failed.data());
    CHECK(count == 1 && failed[0] == &skipped);

    MPI_Start(&continuations);
    send_right(1, 1, comm);
    wait_and_free(continuations);
    CHECK_EQ(later, 1);
    MPI_Comm_free(&comm);
}

CASE(a_callback_can_deal_with_a_failure) {
    MPI_Request continuations = started_continuations();
    int value = 0;
    int given = MPI_SUCCESS;
    MPI_Request request = receive_from_left(value, 0);
    Action forgive = [&](int error) { return std::exchange(given, error); };
    MPIX_Continue(&request, run_action, &forgive, MPIX_CONT_INVOKE_FAILED, MPI_STATUS_IGNORE, continuations);
    send_too_much(0, MPI_COMM_WORLD);
    wait_and_free(continuations);
    CHECK_ERROR(given, MPI_ERR_TRUNCATE, "");
}

CASE(callbacks_that_fail_are_listed_in_order) {
    const ErrorsReturn on_self(MPI_COMM_SELF);
    MPI_Request continuations = started_continuations();
    std::array<int, 3> data{};
    for (int& each : data) attach_to_nothing([](int, void*) { return MPI_ERR_IO; }, &each, 0, continuations);
    CHECK_ERROR(MPI_Wait(&continuations, MPI_STATUS_IGNORE), MPI_ERR_IO, "");
    std::array<void*, 2> failed{};
    int count = 2;
    MPIX_Continue_get_failed(continuations, &count, failed.data());
    CHECK(count == 2 && failed[0] == data.data() && failed[1] == &data[1]);
    MPIX_Continue_get_failed(continuations, &count, failed.data());
    CHECK(count == 1 && failed[0] == &data[2]);
    MPI_Request_free(&continuations);
}

CASE(a_request_with_a_continuation_can_only_be_watched_or_cancelled) {
    const ErrorsReturn on_world;
    MPI_Request continuations = started_continuations();
    int calls = 0;
    int number = 0;
    MPI_Status status;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Recv_init(nullptr, 0, MPI_INT, left(), 0, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    MPIX_Continue(&request, count_call, &calls, 0, &status, continuations);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "request has a continuation");
    CHECK_ERROR(MPI_Waitany(1, &request, &number, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "[0] has a continuation");
    CHECK_ERROR(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST, "[0] has a continuation");
    CHECK_ERROR(MPI_Start(&request), MPI_ERR_REQUEST, "has a continuation");
    CHECK_ERROR(MPI_Request_free(&request), MPI_ERR_REQUEST, "has a continuation");
    CHECK_ERROR(MPIX_Continue(&request, count_call, &calls, 0, &status, continuations), MPI_ERR_REQUEST,
                "has a continuation");
    int flag = 1;
    CHECK_EQ(MPI_Request_get_status_any(1, &request, &number, &flag, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK_EQ(flag, 0);
    CHECK_EQ(MPI_Cancel(&request), MPI_SUCCESS);
    wait_and_free(continuations);
    MPI_Test_cancelled(&status, &flag);
    CHECK(calls == 1 && flag == 1);
    CHECK_EQ(MPI_Request_free(&request), MPI_SUCCESS);
}

CASE(a_request_may_be_collected_while_its_status_is_asked_for) {
    MPI_Request continuations = started_continuations();
    int value = -1;
    int calls = 0;
    MPI_Request request = receive_from_left(value, 5);
    MPIX_Continue(&request, count_call, &calls, 0, MPI_STATUS_IGNORE, continuations);
    MPI_Barrier(MPI_COMM_WORLD);
    send_right(rank, 5);
    for (int flag = 0; flag == 0;) MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    wait_and_free(continuations);
    CHECK(calls == 1 && value == left());
}

CASE(calls_that_only_start_transfers_run_no_callback) {
    MPI_Request continuations = started_continuations();
    int calls = 0;
    int value = -1;
    int exposed = -1;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(0, window);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    attach_to_nothing(count_call, &calls, MPIX_CONT_DEFER_COMPLETE, continuations);
    MPI_Bsend(&rank, 1, MPI_INT, right(), 6, MPI_COMM_WORLD);
    std::vector<MPI_Request> puts(5000);
    for (MPI_Request& put : puts) MPI_Rput(&rank, 1, MPI_INT, right(), 0, 1, MPI_INT, window, &put);
    CHECK_EQ(calls, 0);
    MPI_Waitall(puts.size(), puts.data(), MPI_STATUSES_IGNORE);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Recv(&value, 1, MPI_INT, left(), 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    void* buffer = nullptr;
    MPI_Buffer_detach(&buffer, &value);
    wait_and_free(continuations);
    CHECK(calls == 1 && exposed == left());
}

CASE(bad_arguments_attach_nothing) {
    const ErrorsReturn on_self(MPI_COMM_SELF);
    MPI_Request made = MPI_REQUEST_NULL;
    CHECK_ERROR(MPIX_Continue_init(MPIX_CONT_DEFER_COMPLETE, 0, MPI_INFO_NULL, &made), MPI_ERR_ARG, "flags is 8");
    CHECK_ERROR(MPIX_Continue_init(0, -5, MPI_INFO_NULL, &made), MPI_ERR_ARG, "max_poll");
    CHECK_ERROR(MPIX_Continue_init(0, 0, MPI_INFO_NULL, nullptr), MPI_ERR_REQUEST, "cont_request is a null pointer");

    MPI_Request continuations = started_continuations();
    MPI_Request polled = started_continuations(MPIX_CONT_POLL_ONLY);
    int value = 0;
    MPI_Request request = receive_from_left(value, 0);
    const auto attach = [&](std::vector<MPI_Request> requests, MPI_Request owner, int flags = 0,
                            MPIX_Continue_cb_function* callback = count_call) {
        return MPIX_Continueall(requests.size(), requests.data(), callback, &value, flags, MPI_STATUSES_IGNORE, owner);
    };
    CHECK_ERROR(attach({request}, MPI_REQUEST_NULL), MPI_ERR_REQUEST, "cont_request");
    CHECK_ERROR(attach({request}, request), MPI_ERR_REQUEST, "not made by MPIX_Continue_init");
    CHECK_ERROR(attach({request}, continuations, 64), MPI_ERR_ARG, "flags is 64");
    CHECK_ERROR(attach({request}, continuations, 0, nullptr), MPI_ERR_ARG, "cb is a null pointer");
    CHECK_ERROR(attach({request, continuations}, continuations), MPI_ERR_REQUEST, "[1] is cont_request itself");
    CHECK_ERROR(attach({request, polled}, continuations), MPI_ERR_REQUEST, "[1] is poll-only");
    CHECK_ERROR(attach({request, request}, continuations), MPI_ERR_REQUEST, "a request twice");
    int count = -1;
    CHECK_ERROR(MPIX_Continue_get_failed(continuations, &count, nullptr), MPI_ERR_ARG, "count");
    count = 1;
    CHECK_ERROR(MPIX_Continue_get_failed(continuations, &count, nullptr), MPI_ERR_ARG, "cb_data is a null pointer");

    CHECK(is_done(continuations));
    send_right(9, 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(value, 9);
    MPI_Request_free(&continuations);
    MPI_Request_free(&polled);
}
