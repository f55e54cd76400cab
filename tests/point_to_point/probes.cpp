// Probing and cancelling: both turn on whether a message has been matched yet.
#include <unistd.h>

#include "payload.hpp"

using namespace test;

namespace {

bool message_waits(int tag) {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    return found != 0;
}

bool cancel(MPI_Request& request) {
    MPI_Status status;
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    return cancelled(status);
}

/// Returns once everything that the left rank has sent so far is here.
void flush_ring() {
    MPI_Sendrecv(nullptr, 0, MPI_BYTE, right(), 99, nullptr, 0, MPI_BYTE, left(), 99, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

}  // namespace

CASE(probes_find_the_oldest_match_and_leave_it) {
    Payload first(long_size);
    Payload second(short_size);
    MPI_Request requests[2];
    MPI_Status status;
    MPI_Isend(BUFFER(first), right(), 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(BUFFER(second), right(), 2, MPI_COMM_WORLD, &requests[1]);
    for (int found = 0; found == 0;) MPI_Iprobe(left(), 2, MPI_COMM_WORLD, &found, &status);
    CHECK(describes(status, left(), 2, short_size));
    CHECK(!message_waits(3));
    for (const auto& [tag, bytes] : {std::pair(1, long_size), std::pair(2, short_size)}) {
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        CHECK(describes(status, left(), tag, bytes));
        MPI_Recv(BUFFER(Payload(bytes)), left(), tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

CASE(matched_probes_hide_their_messages) {
    for (const int bytes : {0, short_size, long_size}) {
        std::vector<Payload> out(4, Payload(bytes));
        std::vector<Payload> in(4, Payload(bytes, Layout::gapped));
        MPI_Request requests[6];
        MPI_Message messages[4];
        MPI_Status statuses[6];
        for (int i = 0; i < 4; ++i) MPI_Issend(BUFFER(out[i].fill(i)), right(), 4, MPI_COMM_WORLD, &requests[2 + i]);
        for (int i = 0; i < 3; ++i) MPI_Mprobe(left(), 4, MPI_COMM_WORLD, &messages[i], &statuses[i]);
        for (int found = 0; found == 0;) MPI_Improbe(left(), 4, MPI_COMM_WORLD, &found, &messages[3], &statuses[3]);
        for (int i = 0; i < 4; ++i) CHECK(describes(statuses[i], left(), 4, bytes));
        CHECK(!message_waits(4));
        CHECK(MPI_Message_fromint(MPI_Message_toint(messages[0])) == messages[0]);

        MPI_Mrecv(BUFFER(in[3]), &messages[3], &statuses[3]);
        MPI_Mrecv_c(BUFFER(in[2]), &messages[2], &statuses[2]);
        MPI_Imrecv(BUFFER(in[1]), &messages[1], &requests[1]);
        MPI_Imrecv_c(BUFFER(in[0]), &messages[0], &requests[0]);
        MPI_Waitall(2, requests, statuses);
        for (int i = 0; i < 4; ++i) {
            CHECK(in[i].holds(i) && describes(statuses[i], left(), 4, bytes) && messages[i] == MPI_MESSAGE_NULL);
        }
        MPI_Waitall(4, requests + 2, MPI_STATUSES_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

CASE(cancelled_receive_takes_no_message) {
    Payload out(short_size);
    Payload in(short_size);
    MPI_Request request;
    MPI_Status status;
    MPI_Recv_init(BUFFER(in), MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    CHECK(cancel(request) && in.holds(0, 0));
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Start(&request);
    MPI_Send(BUFFER(out.fill(rank)), right(), 1, MPI_COMM_WORLD);
    flush_ring();
    MPI_Cancel(&request);  // Too late.
    MPI_Wait(&request, &status);
    CHECK(in.holds(left()) && describes(status, left(), 1, short_size));
    MPI_Request_free(&request);
}

CASE(cancelled_send_leaves_its_neighbours) {
    for (const int bytes : {0, short_size, long_size}) {
        std::vector<Payload> out(3, Payload(bytes));
        MPI_Request requests[3];
        for (int i = 0; i < 3; ++i) MPI_Issend(BUFFER(out[i].fill(i)), right(), 1, MPI_COMM_WORLD, &requests[i]);
        CHECK(cancel(requests[1]));
        flush_ring();
        for (const int seed : {0, 2}) {
            Payload in(bytes);
            MPI_Recv(BUFFER(in), left(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK(in.holds(seed));
        }
        CHECK(!message_waits(1));
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

/// The request to cancel queues behind later sends, some of which leave only after the first is complete.
CASE(cancelling_a_matched_send_spares_those_that_follow_it) {
    if (size < 2) return;
    constexpr int sends = 3000;
    std::vector<int> numbers(sends, -1);
    std::vector<MPI_Request> requests(sends, MPI_REQUEST_NULL);
    if (rank == 1) MPI_Irecv(numbers.data(), 1, MPI_INT, 0, 1, MPI_COMM_WORLD, requests.data());
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        for (int i = 0; i < sends; ++i) MPI_Issend(&(numbers[i] = i), 1, MPI_INT, 1, 1, MPI_COMM_WORLD, &requests[i]);
        CHECK(!cancel(requests[0]));
        MPI_Send(nullptr, 0, MPI_INT, 1, 2, MPI_COMM_WORLD);
    } else if (rank == 1) {
        usleep(50'000);  // The pause only lets the inbox fill.
        MPI_Recv(nullptr, 0, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 1; i < sends; ++i) {
            MPI_Recv(&numbers[i], 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_EQ(numbers[i], i);
        }
    }
    MPI_Waitall(sends, requests.data(), MPI_STATUSES_IGNORE);
}

/// Many are still queued behind a full inbox, some have gone, and some have been matched.
CASE(each_send_is_either_cancelled_or_received) {
    constexpr int sends = 1500;
    constexpr int posted = 10;
    std::vector<int> numbers(sends + posted);
    std::vector<MPI_Request> requests(sends + posted);
    for (int i = sends; i < sends + posted; ++i)
        MPI_Irecv(&numbers[i], 1, MPI_INT, left(), 1, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < sends; ++i) {
        numbers[i] = i + 1;
        (i % 2 == 0 ? MPI_Isend : MPI_Issend)(&numbers[i], 1, MPI_INT, right(), 1, MPI_COMM_WORLD, &requests[i]);
    }
    int sum = 0;
    for (int i = sends - 1; i >= 0; --i) sum += cancel(requests[i]) ? 0 : numbers[i];
    MPI_Sendrecv_replace(&sum, 1, MPI_INT, right(), 2, left(), 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = sends; i < sends + posted; ++i) sum -= cancel(requests[i]) ? 0 : numbers[i];
    for (int number = 0; message_waits(1); sum -= number) {
        MPI_Recv(&number, 1, MPI_INT, left(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    CHECK_EQ(sum, 0);
}
