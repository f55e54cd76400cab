// Threads on communicators of their own, which run with CHORUS_SIDE_WORKERS set.
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <span>
#include <thread>
#include <vector>

#include "point_to_point/payload.hpp"

using namespace test;

namespace {

[[maybe_unused]] const int level = thread_level = MPI_THREAD_MULTIPLE;

MPI_Comm duplicate_world() {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    return comm;
}

/// Runs `work(comm, number)` on new threads. A thread that has long had the library to itself takes no side's lock.
void in_threads(int count, auto work) {
    std::vector<MPI_Comm> comms(count);
    for (MPI_Comm& comm : comms) comm = duplicate_world();
    {
        std::vector<std::jthread> threads;
        threads.reserve(count);
        for (int number = 0; number < count; ++number)
            threads.emplace_back([&, number] { work(comms[number], number); });
    }
    for (MPI_Comm& comm : comms) {
        if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
    }
}

void test_until_done(std::span<MPI_Request> requests) {
    for (int done = 0; done == 0;) MPI_Testall(std::ssize(requests), requests.data(), &done, MPI_STATUSES_IGNORE);
}

void pass_round(MPI_Comm comm, int round) {
    int value = round + rank;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, right(), 9, left(), 9, comm, MPI_STATUS_IGNORE);
    CHECK_EQ(value, round + left());
}

constexpr int ways = 6;

void exchange(int way, Payload& out, Payload& in, MPI_Comm comm) {
    std::array<MPI_Request, 3> requests{};
    MPI_Irecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[2]);
    if (way == 0) {
        MPI_Send_init(BUFFER(out), right(), 0, comm, &requests[0]);
        MPI_Recv_init(BUFFER(in), left(), 0, comm, &requests[1]);
        MPI_Startall(2, requests.data());
    } else if (way == 1) {
        MPI_Isend(BUFFER(out), right(), 0, comm, &requests[0]);
        MPI_Probe(left(), 0, comm, MPI_STATUS_IGNORE);
        MPI_Irecv(BUFFER(in), left(), 0, comm, &requests[1]);
    } else if (way == 2) {
        // The request has a task, which belongs to the main worker.
        MPI_Isendrecv(BUFFER(out), right(), 0, BUFFER(in), left(), 0, comm, &requests[0]);
        requests[1] = MPI_REQUEST_NULL;
        pass_round(comm, way);
    } else {
        MPI_Irecv(BUFFER(in), MPI_ANY_SOURCE, 0, comm, &requests[0]);
        MPI_Issend(BUFFER(out), right(), 0, comm, &requests[1]);
    }
    int index = 0;
    int flag = 0;
    if (way == 3) MPI_Testany(2, requests.data(), &index, &flag, MPI_STATUS_IGNORE);  // It leaves them watched.
    if (way == 4) test_until_done(requests);
    MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE);
    for (int i = 0; way == 0 && i < 2; ++i) MPI_Request_free(&requests[i]);
}

std::atomic<bool> held_up = false;
std::atomic<bool> released = false;
void* unreadable_page = nullptr;

void hold_up(int /*signal*/) {
    held_up = true;
    while (!released) usleep(1000);
    mprotect(unreadable_page, 1, PROT_READ);
}

}  // namespace

// One thread is stopped by a page fault in the middle of its send. If the two shared a lock, this would hang.
CASE(a_thread_that_is_held_up_in_a_send_stops_no_other) {
    unreadable_page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const auto before = signal(SIGSEGV, hold_up);
    std::atomic<int> ready = 0;
    in_threads(2, [&](MPI_Comm comm, int number) {
        pass_round(comm, 0);
        for (++ready; ready < 2;) std::this_thread::yield();
        int value = 1;
        while (number == 1 && !held_up) std::this_thread::yield();
        MPI_Send(number == 0 ? unreadable_page : &value, 1, MPI_INT, rank, 0, comm);
        released = true;
        MPI_Recv(&value, 1, MPI_INT, rank, 0, comm, MPI_STATUS_IGNORE);
        CHECK_EQ(value, number);
    });
    MPI_Barrier(MPI_COMM_WORLD);  // The next case's messages could fill an inbox, and then a send would have to wait.
    signal(SIGSEGV, before);
    munmap(unreadable_page, 1);
}

// There are more threads than side workers, so some share one.
CASE(threads_exchange_in_every_way_while_one_also_uses_the_world) {
    in_threads(4, [](MPI_Comm comm, int number) {
        for (int round = 0; round < 360; ++round) {
            const int bytes = round % 49 == 0 ? long_size : round % 7 == 0 ? 40'000 : short_size;
            const Layout layout = round % 5 < 2 ? Layout::gapped : Layout::contiguous;
            Payload out(bytes, layout);
            Payload in(bytes, layout);
            exchange((round + number) % ways, out.fill(round + number + rank), in, comm);
            CHECK(in.holds(round + number + left()));
            if (number == 0 && round % 16 == 0) MPI_Barrier(MPI_COMM_WORLD);
        }
    });
}

CASE(a_wait_or_a_test_on_one_communicator_moves_the_messages_of_others) {
    if (size < 2) return;
    MPI_Comm duplicate = duplicate_world();
    in_threads(1, [&](MPI_Comm comm, int /*number*/) {
        for (const bool tests : {false, true}) {
            for (MPI_Comm other : {MPI_COMM_WORLD, duplicate}) {
                Payload message(long_size, Layout::gapped);
                std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
                if (rank == 0) {
                    MPI_Ssend(BUFFER(message.fill(1)), 1, 0, other);
                    MPI_Send(nullptr, 0, MPI_INT, 1, 0, comm);
                } else if (rank == 1) {
                    MPI_Irecv(BUFFER(message), 0, 0, other, &requests[1]);
                    MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, comm, &requests[0]);
                    if (tests) test_until_done({requests.data(), 1});
                    for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
                    CHECK(message.holds(1));
                }
            }
        }
    });
    MPI_Comm_free(&duplicate);
}

CASE(a_rank_that_only_sends_moves_the_messages_of_other_communicators) {
    if (size < 2) return;
    MPI_Comm other = duplicate_world();
    in_threads(1, [&](MPI_Comm comm, int /*number*/) {
        for (MPI_Comm used : {comm, MPI_COMM_WORLD}) {
            // The sender has no call with which to find out, so it looks at the buffer.
            volatile int flag = 0;
            MPI_Request request = MPI_REQUEST_NULL;
            if (rank == 0) MPI_Irecv(const_cast<int*>(&flag), 1, MPI_INT, 1, 0, other, &request);
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Status status{};
            if (rank == 0) {
                for (; flag == 0; usleep(100)) MPI_Send(nullptr, 0, MPI_INT, 1, 0, used);
                MPI_Send(nullptr, 0, MPI_INT, 1, 1, used);
                MPI_Wait(&request, MPI_STATUS_IGNORE);
                CHECK_EQ(+flag, size);
            } else if (rank == 1) {
                MPI_Recv(nullptr, 0, MPI_INT, 0, 0, used, &status);
                MPI_Send(&size, 1, MPI_INT, 0, 0, other);
                while (status.MPI_TAG == 0) MPI_Recv(nullptr, 0, MPI_INT, 0, MPI_ANY_TAG, used, &status);
            }
        }
    });
    MPI_Comm_free(&other);
}

CASE(a_request_outlives_its_communicator_and_its_datatype) {
    in_threads(2, [](MPI_Comm parent, int /*number*/) {
        for (int round = 0; round < 100; ++round) {
            MPI_Comm comm = MPI_COMM_NULL;
            MPI_Datatype ends = MPI_DATATYPE_NULL;
            MPI_Comm_dup(parent, &comm);
            MPI_Type_vector(2, 1, 2, MPI_INT, &ends);
            MPI_Type_commit(&ends);
            const std::array out{round, -1, rank};
            std::array<int, 3> in{};
            std::array<MPI_Request, 2> requests{};
            MPI_Irecv(in.data(), 1, ends, left(), 0, comm, &requests[0]);
            MPI_Issend(out.data(), 1, ends, right(), 0, comm, &requests[1]);
            MPI_Type_free(&ends);
            MPI_Comm_free(&comm);
            MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
            CHECK(in == (std::array{round, 0, left()}));
        }
    });
}

CASE(a_revocation_reaches_a_rank_that_only_sends) {
    if (size < 2) return;
    in_threads(1, [](MPI_Comm comm, int /*number*/) {
        const ErrorsReturn errors(comm);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 1) {
            MPI_Recv(nullptr, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
            MPIX_Comm_revoke(comm);
        }
        // It sends slowly, or else it would fill the inbox and have to wait.
        int error = MPI_SUCCESS;
        for (; rank == 0 && error == MPI_SUCCESS; usleep(100)) error = MPI_Send(nullptr, 0, MPI_INT, 1, 0, comm);
        if (rank == 0) CHECK_ERROR(error, MPIX_ERR_REVOKED, "revoked");
        MPI_Barrier(MPI_COMM_WORLD);
    });
}

// An error's message may be gone before it is read, because only the last 128 are kept and both threads make them.
CASE(errors_and_revocations_reach_the_right_communicator) {
    in_threads(2, [](MPI_Comm comm, int number) {
        const ErrorsReturn errors(comm);
        for (int round = 0; round < 100; ++round) {
            std::array<int, 2> values{};
            CHECK_ERROR(MPI_Send(values.data(), 1, MPI_INT, size, 0, comm), MPI_ERR_RANK, "");
            MPI_Send(values.data(), 2, MPI_INT, right(), 0, comm);
            CHECK_ERROR(MPI_Recv(values.data(), 1, MPI_INT, left(), 0, comm, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE, "");
        }
        if (number == 1) return;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Irecv(nullptr, 0, MPI_INT, left(), 1, comm, &request);
        // A revocation could overtake the end of a barrier on the same communicator.
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) MPIX_Comm_revoke(comm);
        CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED, "revoked");
    });
}

// A thread that uses a side often takes its lock with plain stores. It loses that favour when another thread comes to
// the same communicator, and when it ends. Meanwhile others close the sides.
CASE(the_favour_of_a_side_passes_between_threads) {
    MPI_Comm shared = duplicate_world();
    const auto talk_to_self = [](MPI_Comm comm, int tag, int count) {
        for (int sent = 0; sent < count; ++sent) {
            int got = -1;
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Irecv(&got, 1, MPI_INT, rank, tag, comm, &request);
            MPI_Send(&sent, 1, MPI_INT, rank, tag, comm);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            CHECK_EQ(got, sent);
        }
    };
    for (int generation = 0; generation < 4; ++generation) {
        in_threads(3, [&](MPI_Comm own, int number) {
            for (int spell = 0; spell < 4; ++spell) {
                talk_to_self(own, number, 1000 + 300 * number);
                talk_to_self(shared, number, number == generation ? 2000 : 3);
                if (number == 2) talk_to_self(MPI_COMM_WORLD, number, 1);
            }
        });
    }
    MPI_Comm_free(&shared);
}
