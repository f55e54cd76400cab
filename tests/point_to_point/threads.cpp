// MPI_THREAD_MULTIPLE: threads that communicate at once, and that wake one another.
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "payload.hpp"

using namespace test;

namespace {

constexpr int threads = 4;
const int wanted_level = thread_level = MPI_THREAD_MULTIPLE;

void in_threads(int count, auto work) {
    std::vector<std::jthread> running;
    running.reserve(count);
    for (int thread = 0; thread < count; ++thread) running.emplace_back(work, thread);
}

/// Runs `wake` once `block` has most likely gone to sleep. Sooner would only make the test weaker.
void wake_sleeper(auto block, auto wake) {
    const std::jthread sleeper(block);
    usleep(10'000);
    wake();
}

}  // namespace

CASE(only_the_first_thread_is_main) {
    int is_main = 0;
    MPI_Is_thread_main(&is_main);
    CHECK_EQ(is_main, 1);
    in_threads(1, [&](int /*thread*/) { MPI_Is_thread_main(&is_main); });
    CHECK_EQ(is_main, 0);
}

CASE(threads_exchange_on_their_own_tags) {
    in_threads(threads, [](int tag) {
        for (int round = 0; round < 120; ++round) {
            const int bytes = round % 20 == 0 ? long_size : round * round * 2;
            Payload out(bytes, Layout(round % 2));
            Payload in(bytes, Layout(round % 3 == 1));
            MPI_Sendrecv(BUFFER(out.fill(round + tag)), right(), tag, BUFFER(in), left(), tag, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
            CHECK(in.holds(round + tag));
        }
    });
}

CASE(matched_probes_give_each_message_to_one_thread) {
    constexpr int each = 100;
    std::vector<std::atomic<int>> times_seen(threads * each);
    in_threads(2 * threads, [&](int thread) {
        for (int i = 0; i < each; ++i) {
            if (const int tag = thread * each + i; thread < threads) {
                MPI_Ssend(BUFFER(Payload(100 * tag).fill(tag)), right(), tag, MPI_COMM_WORLD);
                continue;
            }
            MPI_Message message;
            MPI_Status status;
            MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, &status);
            Payload in(100 * status.MPI_TAG);
            MPI_Mrecv(BUFFER(in), &message, MPI_STATUS_IGNORE);
            CHECK(in.holds(status.MPI_TAG));
            ++times_seen[status.MPI_TAG];
        }
    });
    for (const std::atomic<int>& times : times_seen) CHECK_EQ(times.load(), 1);
}

CASE(threads_make_objects_and_run_collectives) {
    MPI_Comm parents[threads];
    for (MPI_Comm& parent : parents) MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    in_threads(threads, [&](int thread) {
        for (int round = 0; round < 30; ++round) {
            MPI_Comm comm;
            MPI_Datatype type;
            const bool is_root = rank == size - 1;
            int numbers[2] = {is_root ? thread : -1, is_root ? round : -1};
            MPI_Comm_split(parents[thread], 0, -rank, &comm);
            MPI_Type_contiguous(2, MPI_INT, &type);
            MPI_Type_commit(&type);
            MPI_Bcast(numbers, 1, type, 0, comm);
            MPI_Allreduce(MPI_IN_PLACE, numbers, 2, MPI_INT, MPI_SUM, comm);
            CHECK(numbers[0] == thread * size && numbers[1] == round * size);
            MPI_Type_free(&type);
            MPI_Comm_free(&comm);
        }
    });
    for (MPI_Comm& parent : parents) MPI_Comm_free(&parent);
}

CASE(a_sleeping_thread_is_woken_by_another) {
    MPI_Request request;
    MPI_Status status;
    const auto wait = [&] { MPI_Wait(&request, &status); };

    MPI_Grequest_start(nullptr, nullptr, nullptr, nullptr, &request);
    wake_sleeper(wait, [copy = request] { MPI_Grequest_complete(copy); });
    CHECK(request == MPI_REQUEST_NULL);

    MPI_Irecv(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request);
    wake_sleeper(wait, [copy = request]() mutable { MPI_Cancel(&copy); });
    CHECK(cancelled(status));

    Payload out(long_size);
    Payload in(long_size);
    wake_sleeper([&] { MPI_Ssend(BUFFER(out.fill(1)), 0, 3, MPI_COMM_SELF); },
                 [&] { MPI_Recv(BUFFER(in), 0, 3, MPI_COMM_SELF, MPI_STATUS_IGNORE); });
    CHECK(in.holds(1));
}

/// The thread that starts the sends leaves at once, so the sleeper has to send those that found the inbox full.
CASE(a_sleeping_thread_takes_over_queued_sends) {
    constexpr int count = 3000;
    std::vector<MPI_Request> sends(count);
    MPI_Status status;
    wake_sleeper([&] { MPI_Recv(nullptr, 0, MPI_BYTE, left(), count - 1, MPI_COMM_WORLD, &status); },
                 [&] {
                     for (int tag = 0; tag < count; ++tag)
                         MPI_Isend(nullptr, 0, MPI_BYTE, right(), tag, MPI_COMM_WORLD, &sends[tag]);
                 });
    for (int tag = 0; tag < count - 1; ++tag) {
        MPI_Recv(nullptr, 0, MPI_BYTE, left(), MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        CHECK_EQ(status.MPI_TAG, tag);
    }
    MPI_Waitall(count, sends.data(), MPI_STATUSES_IGNORE);
}

CASE(threads_mark_partitions_ready_while_another_waits) {
    constexpr int partitions_each = 8;
    constexpr int bytes_each = 20'000;
    Payload out(threads * partitions_each * bytes_each);
    Payload in(out.count);
    std::array<MPI_Request, 2> requests{};
    MPI_Psend_init(out.data(), threads * partitions_each, bytes_each, MPI_BYTE, right(), 0, MPI_COMM_WORLD,
                   MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in.data(), 2, in.count / 2, MPI_BYTE, left(), 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Request send = requests[0];
    const auto mark = [&](int thread) {
        for (int step = 0; step < partitions_each; ++step) MPI_Pready(step * threads + thread, send);
    };
    for (int round = 0; round < 5; ++round) {
        MPI_Startall(2, requests.data());
        out.fill(rank + round);
        wake_sleeper([&] { MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE); }, [&] { in_threads(threads, mark); });
        CHECK(in.holds(left() + round));
    }
    for (MPI_Request& request : requests) MPI_Request_free(&request);
}

// At the edge of a halo exchange, the thread that waits is done before the others have marked anything.
CASE(partitions_for_nobody_may_be_marked_after_the_wait) {
    std::array<int, threads> values{};
    MPI_Request send;
    MPI_Psend_init(values.data(), threads, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &send);
    for (int round = 0; round < 2; ++round) {
        MPI_Start(&send);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        in_threads(threads, [&](int thread) { CHECK_EQ(MPI_Pready(thread, send), MPI_SUCCESS); });
    }
    MPI_Request_free(&send);
}

// The others stop only once the last has had its turns, so starving it is a hang.
CASE(busy_threads_do_not_starve_another) {
    std::atomic<bool> enough = false;
    in_threads(threads, [&](int thread) {
        int value = thread;
        for (int turn = 0; !enough; ++turn) {
            MPI_Sendrecv_replace(&value, 1, MPI_INT, 0, thread, 0, thread, MPI_COMM_SELF, MPI_STATUS_IGNORE);
            if (thread == threads - 1 && turn == 100) enough = true;
        }
        CHECK_EQ(value, thread);
    });
}
