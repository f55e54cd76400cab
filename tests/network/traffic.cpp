// The patterns that strain a transport: every way of cutting a message, full buffers, and everyone calling at once.
#include <unistd.h>

#include <deque>
#include <thread>
#include <vector>

#include "support/cases.hpp"

using test::rank;
using test::size;

namespace {

const int with_threads = test::thread_level = MPI_THREAD_MULTIPLE;

int right() { return (rank + 1) % size; }
int left() { return (rank + size - 1) % size; }

/// Only every 61st word is filled in and checked, which is quick and still finds a piece that is out of place.
class Words {
public:
    Words(int count, int stride) : count_(count), stride_(stride), words_(std::size_t{1} * count * stride + 1) {
        MPI_Type_vector(count, 1, stride, MPI_INT, &type);
        MPI_Type_commit(&type);
    }
    Words(const Words&) = delete;
    Words& operator=(const Words&) = delete;
    ~Words() { MPI_Type_free(&type); }

    int* data() { return words_.data(); }
    void fill(int seed) {
        for (int i = count_ - 1; i >= 0; i -= 61) words_[i * stride_] = seed + i;
    }
    void check(int seed) {
        for (int i = count_ - 1; i >= 0; i -= 61) CHECK_EQ(words_[i * stride_], seed + i);
        CHECK_EQ(words_.back(), 0);
    }

    MPI_Datatype type = MPI_DATATYPE_NULL;

private:
    int count_;
    int stride_;
    std::vector<int> words_;
};

void pass_right(int count, int send_stride, int receive_stride, int tag = 0) {
    test::context = test::show(count) + " words, strides " + test::show(send_stride) + test::show(receive_stride);
    Words sent(count, send_stride);
    Words received(count, receive_stride);
    sent.fill(rank + tag);
    MPI_Sendrecv(sent.data(), 1, sent.type, right(), tag, received.data(), 1, received.type, left(), tag,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    received.check(left() + tag);
}

}  // namespace

CASE(everyone_calls_everyone_at_once) {
    std::vector<MPI_Request> requests(2 * size);
    std::vector<int> heard(size, -1);
    for (int other = 0; other < size; ++other) {
        MPI_Isend(&rank, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[other]);
        MPI_Irecv(&heard[other], 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[size + other]);
    }
    MPI_Waitall(2 * size, requests.data(), MPI_STATUSES_IGNORE);
    for (int other = 0; other < size; ++other) CHECK_EQ(heard[other], other);
}

CASE(every_length_and_layout) {
    for (const int count : {0, 1, 128, 129, 2048, 4097, 16384, 16385, 60'000, 262'144, 262'145}) {
        for (const int layout : {0, 1, 2, 3}) pass_right(count, 1 + layout % 2, 1 + layout / 2);
    }
    pass_right(4 * 1024 * 1024 + 7, 1, 1);  // Just over the longest frame.
}

// Such messages are eager, and come in pieces. A receive may be posted before the first, among them, or after the last.
CASE(messages_of_moderate_length_keep_their_order_whenever_they_are_received) {
    constexpr int messages = 90;
    const auto count_of = [](int i) { return i % 5 == 4 ? 3 : 4100 + i * i * 997 % 60'000; };
    std::deque<Words> sent;
    std::vector<MPI_Request> requests(messages);
    for (int i = 0; i < messages; ++i) {
        Words& own = sent.emplace_back(count_of(i), i % 7 == 6 ? 2 : 1);
        own.fill(i);
        Words received(count_of(i), i % 4 == 3 ? 2 : 1);
        MPI_Request receive = MPI_REQUEST_NULL;
        MPI_Status status;
        int found = 0;
        if (i % 3 == 0) MPI_Irecv(received.data(), 1, received.type, left(), MPI_ANY_TAG, MPI_COMM_WORLD, &receive);
        MPI_Isend(own.data(), 1, own.type, right(), i, MPI_COMM_WORLD, &requests[i]);
        if (i % 3 == 1) MPI_Iprobe(left(), i, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        if (i % 3 == 2) MPI_Probe(left(), i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (i % 3 != 0) MPI_Irecv(received.data(), 1, received.type, left(), MPI_ANY_TAG, MPI_COMM_WORLD, &receive);
        MPI_Wait(&receive, &status);
        CHECK_EQ(status.MPI_TAG, i);
        received.check(i);
    }
    MPI_Waitall(messages, requests.data(), MPI_STATUSES_IGNORE);
}

CASE(order_survives_a_receiver_that_falls_behind) {
    constexpr int messages = 1500;
    std::vector<int> words(16384);
    const auto count_of = [](int i) { return i % 3 == 0 ? 1 : i % 3 == 1 ? 3000 : 16384; };
    if (rank == 1) usleep(100'000);
    for (int i = 0; i < messages && rank < 2; ++i) {
        if (rank == 0) {
            words[0] = words[count_of(i) - 1] = i;
            MPI_Send(words.data(), count_of(i), MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(words.data(), count_of(i), MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_EQ(words[0], i);
            CHECK_EQ(words[count_of(i) - 1], i);
        }
    }
}

CASE(a_burst_of_mixed_lengths_keeps_its_order) {
    constexpr int messages = 600;
    const auto count_of = [](int i) {
        return i % 97 == 96 ? 20'000 : i % 31 == 30 ? 4097 : i % 11 == 10 ? 4096 : i % 7;
    };
    std::deque<Words> sent;
    std::deque<Words> received;
    std::vector<MPI_Request> requests(2 * messages);
    for (int i = 0; i < messages; ++i) {
        sent.emplace_back(count_of(i), 1 + i % 2).fill(i);
        Words& place = received.emplace_back(count_of(i), 1);
        MPI_Irecv(place.data(), 1, place.type, left(), 0, MPI_COMM_WORLD, &requests[messages + i]);
    }
    for (int i = 0; i < messages; ++i) {
        const auto send = i % 3 == 0 ? MPI_Issend : MPI_Isend;
        send(sent[i].data(), 1, sent[i].type, right(), 0, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(2 * messages, requests.data(), MPI_STATUSES_IGNORE);
    for (int i = 0; i < messages; ++i) received[i].check(i);
}

CASE(sleeping_threads_are_all_woken) {
    std::vector<std::thread> threads;
    threads.reserve(3);
    for (int tag = 0; tag < 3; ++tag) {
        threads.emplace_back([tag] {
            for (int round = 0; round < 12; ++round) {
                if (round % size == rank) usleep(3000 * (tag + 1));
                pass_right(round % 2 == 0 ? 1 : 100'000, 1, 1, tag);
            }
        });
    }
    for (std::thread& thread : threads) thread.join();
}

CASE(a_shared_split_holds_the_ranks_of_one_host) {
    char own[MPI_MAX_PROCESSOR_NAME] = {};
    int length = 0;
    MPI_Get_processor_name(own, &length);
    std::vector<char> names(size * sizeof own);
    MPI_Allgather(own, sizeof own, MPI_CHAR, names.data(), sizeof own, MPI_CHAR, MPI_COMM_WORLD);
    int neighbours = 0;
    for (int other = 0; other < size; ++other) neighbours += std::string(own) == &names[other * sizeof own] ? 1 : 0;

    MPI_Comm machine = MPI_COMM_NULL;
    int members = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &members);
    CHECK_EQ(members, neighbours);
    MPI_Comm_free(&machine);
}
