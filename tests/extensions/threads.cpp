// The extensions under MPI_THREAD_MULTIPLE, and which threads a completion wakes.
#include <sys/resource.h>

#include <array>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "extensions/event_loop.hpp"

using namespace test;

namespace {

const bool asks_for_threads = (thread_level = MPI_THREAD_MULTIPLE) != 0;

void in_threads(int count, auto work) {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int index = 0; index < count; ++index) threads.emplace_back(work, index);
}

/// Only gives another thread the chance to fall asleep.
void pause_briefly() { std::this_thread::sleep_for(std::chrono::milliseconds(3)); }

long times_asleep() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

int count_atomically(int error, void* calls) {
    ++*static_cast<std::atomic<int>*>(calls);
    return error;
}

}  // namespace

CASE(threads_share_a_continuation_request) {
    constexpr int threads = 4;
    constexpr int rounds = 200;
    MPI_Request continuations = started_continuations();
    std::atomic<int> calls = 0;
    std::vector<std::array<int, rounds>> values(threads);
    in_threads(threads, [&](int thread) {
        for (int round = 0; round < rounds; ++round) {
            MPI_Request request = receive_from_left(values[thread].at(round), thread);
            MPIX_Continue(&request, count_atomically, &calls, MPIX_CONT_REQUESTS_FREE, MPI_STATUS_IGNORE,
                          continuations);
            MPI_Ssend(&round, 1, MPI_INT, right(), thread, MPI_COMM_WORLD);
        }
    });
    wait_and_free(continuations);
    CHECK_EQ(calls.load(), threads * rounds);
    for (const auto& own : values) CHECK_EQ(own.back(), rounds - 1);
}

CASE(poll_only_callbacks_run_on_the_thread_that_waits) {
    in_threads(3, [](int thread) {
        std::thread::id own = std::this_thread::get_id();
        const auto check_thread = [](int, void* id) {
            return *static_cast<std::thread::id*>(id) == std::this_thread::get_id() ? MPI_SUCCESS : MPI_ERR_OTHER;
        };
        for (int round = 0, value = -1; round < 100; ++round) {
            MPI_Request continuations = started_continuations(MPIX_CONT_POLL_ONLY);
            MPI_Request request = receive_from_left(value, thread);
            MPIX_Continue(&request, check_thread, &own, 0, MPI_STATUS_IGNORE, continuations);
            send_right(round, thread);
            wait_and_free(continuations);
            CHECK(value == round && request == MPI_REQUEST_NULL);
        }
    });
}

CASE(threads_wait_for_any_of_their_own_arrays) {
    constexpr int count = 40;
    in_threads(4, [](int thread) {
        std::vector<int> values(count, -1);
        std::vector<MPI_Request> requests(count);
        for (int i = 0; i < count; ++i) requests[i] = receive_from_left(values[i], thread * count + i);
        for (int step = 0; step < count; ++step) {
            const int next = step * 7 % count;
            send_right(next, thread * count + next);
            int index = -1;
            int flag = 0;
            MPIX_Waitany_timeout(count, requests.data(), step % 2 == 0 ? 100 : 1e10, &index, &flag, MPI_STATUS_IGNORE);
            CHECK(flag == 1 && std::exchange(values.at(index), -1) == index);
        }
    });
}

CASE(another_thread_wakes_an_event_loop_and_a_continuation) {
    for (int round = 0, calls = 0; round < 20; ++round) {
        MPI_Request continuations = started_continuations(round % 2 == 0 ? 0 : MPIX_CONT_POLL_ONLY);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Grequest_start(nullptr, nullptr, nullptr, nullptr, &request);
        const std::jthread completer([copy = request] {
            pause_briefly();
            MPI_Grequest_complete(copy);
        });
        MPIX_Continue(&request, count_call, &calls, 0, MPI_STATUS_IGNORE, continuations);
        if (round < 10) wait_by_polling(continuations);
        wait_and_free(continuations);
        CHECK_EQ(calls, round + 1);
    }
}

CASE(an_event_loop_gets_its_messages_while_another_thread_takes_them_in) {
    in_threads(2, [](int thread) {
        for (int round = 0, value = -1; round < 300; ++round) {
            MPI_Request request = receive_from_left(value, thread);
            send_right(round, thread);
            if (thread == 0) wait_by_polling(request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            CHECK_EQ(value, round);
        }
    });
}

CASE(a_completion_wakes_only_its_own_thread) {
    constexpr int bystanders = 6;
    constexpr int rounds = 100;
    std::array<long, bystanders> sleeps{};
    std::atomic<int> waiting = 0;
    in_threads(bystanders + 2, [&](int thread) {
        int value = 0;
        if (thread < bystanders) {
            MPI_Request request = receive_from_left(value, 1 + thread);
            ++waiting;
            const long before = times_asleep();
            MPI_Waitany(1, &request, &value, MPI_STATUS_IGNORE);
            sleeps.at(thread) = times_asleep() - before;
        } else if (thread == bystanders) {
            for (int round = 0; round < rounds; ++round)
                MPI_Recv(&value, 1, MPI_INT, left(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            while (waiting < bystanders) pause_briefly();
            for (int round = 0; round < rounds; ++round) {
                pause_briefly();
                MPI_Ssend(&round, 1, MPI_INT, right(), 0, MPI_COMM_WORLD);
            }
            for (int other = 0; other < bystanders; ++other) send_right(0, 1 + other);
        }
    });
    // One sleeping thread has to take in what arrives. That costs it up to two sleeps a round, and the duty may pass to
    // another meanwhile. Were all woken, each would sleep once a round.
    int often_woken = 0;
    for (const long count : sleeps) {
        context += show(count) + " ";
        often_woken += count >= rounds * 3 / 4 ? 1 : 0;
    }
    CHECK(often_woken <= bystanders / 2);
}
