// Cases in which the last rank dies at a chosen moment. Each ends its job, which has four ranks and is fault-tolerant.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

constexpr int victim = 3;

void let_errors_return() { MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN); }

/// The others have all left their last call by then.
void lose_victim() {
    let_errors_return();
    int flag = 1;
    MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
    if (rank == victim) static_cast<void>(std::raise(SIGKILL));
}

void die_in(useconds_t time, bool waits = false) {
    ualarm(time, 0);
    if (waits) pause();
}

void await_news() { CHECK_EQ(MPI_Probe(victim, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED); }

/// Reading past its first page crashes.
char* half_readable(std::size_t& bytes) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    char* memory = static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(memory + page, page, PROT_NONE);
    bytes = 2048;
    return memory + page - bytes / 2;
}

[[noreturn]] void end() {
    CHECK_EQ(MPI_Finalize(), MPI_SUCCESS);
    std::puts("survived");
    std::exit(0);
}

MPI_Win window_of(int*& memory) {
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&memory), &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    return window;
}

}  // namespace

CASE(messages) {
    std::vector<int> data(1 << 19, rank);
    const int count = static_cast<int>(data.size());
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == victim) {
        MPI_Isend(data.data(), count, MPI_INT, 1, 1, MPI_COMM_WORLD, &request);
        MPI_Send(&rank, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    }
    if (rank == 2) MPI_Isend(data.data(), count, MPI_INT, victim, 1, MPI_COMM_WORLD, &request);
    lose_victim();
    await_news();
    if (rank == 0) {  // It has arrived whole, so it can be received.
        CHECK_EQ(MPI_Recv(data.data(), 1, MPI_INT, victim, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_SUCCESS);
        CHECK_EQ(data[0], victim);
    }
    if (rank == 2) CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK_ERROR(MPI_Recv(data.data(), count, MPI_INT, victim, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                MPIX_ERR_PROC_FAILED, "has died");
    CHECK_EQ(MPI_Send(&rank, 1, MPI_INT, victim, 1, MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    CHECK_EQ(MPI_Bsend(&rank, 1, MPI_INT, victim, 1, MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
    CHECK_EQ(MPI_Bcast(data.data(), 1, MPI_INT, 0, MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
    CHECK_EQ(MPI_Sendrecv_replace(data.data(), count, MPI_INT, (rank + 1) % 3, 2, (rank + 2) % 3, 2, MPI_COMM_WORLD,
                                  MPI_STATUS_IGNORE),
             MPI_SUCCESS);
    CHECK_EQ(data.back(), (rank + 2) % 3);
    end();
}

CASE(wildcards) {
    std::vector<int> data(1 << 18, rank);
    const int count = static_cast<int>(data.size());
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) MPI_Irecv(data.data(), count, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &request);
    lose_victim();
    if (rank == 1) {
        MPI_Recv(nullptr, 0, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(MPI_Send(data.data(), count, MPI_INT, 0, 1, MPI_COMM_WORLD), MPI_SUCCESS);
    }
    if (rank != 0) end();
    int flag = 1;
    int index = -1;
    MPI_Status status;
    CHECK_EQ(MPI_Waitany(1, &request, &index, &status), MPIX_ERR_PROC_FAILED_PENDING);
    CHECK_EQ(MPI_Test(&request, &flag, &status), MPIX_ERR_PROC_FAILED_PENDING);
    CHECK_EQ(flag, 0);
    CHECK_ERROR(MPI_Waitall(1, &request, &status), MPI_ERR_IN_STATUS, "MPIX_ERR_PROC_FAILED_PENDING");
    CHECK(status.MPI_ERROR == MPIX_ERR_PROC_FAILED_PENDING && request != MPI_REQUEST_NULL);
    CHECK_EQ(MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &status), MPIX_ERR_PROC_FAILED);
    CHECK_EQ(MPI_Iprobe(MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &flag, &status), MPIX_ERR_PROC_FAILED);
    MPI_Request freed = MPI_REQUEST_NULL;
    MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &freed);
    MPI_Request_free(&freed);

    int acknowledged = -1;
    MPIX_Comm_ack_failed(MPI_COMM_WORLD, 0, &acknowledged);
    CHECK_EQ(acknowledged, 0);
    MPIX_Comm_ack_failed(MPI_COMM_WORLD, size, &acknowledged);
    CHECK_EQ(acknowledged, 1);
    CHECK_EQ(MPI_Test(&request, &flag, &status), MPI_SUCCESS);
    CHECK_EQ(flag, 0);
    MPI_Send(nullptr, 0, MPI_INT, 1, 2, MPI_COMM_WORLD);
    CHECK_EQ(MPI_Wait(&request, &status), MPI_SUCCESS);
    CHECK(status.MPI_SOURCE == 1 && data.back() == 1);
    end();
}

CASE(agreement) {
    lose_victim();
    int flag = ~(1 << rank);
    CHECK_EQ(MPIX_Comm_agree(MPI_COMM_WORLD, &flag), MPIX_ERR_PROC_FAILED);
    CHECK_EQ(flag, ~7);
    if (rank != 1) MPIX_Comm_failure_ack(MPI_COMM_WORLD);
    CHECK_EQ(MPIX_Comm_agree(MPI_COMM_WORLD, &flag), MPIX_ERR_PROC_FAILED);
    MPIX_Comm_failure_ack(MPI_COMM_WORLD);
    CHECK_EQ(MPIX_Comm_agree(MPI_COMM_WORLD, &flag), MPI_SUCCESS);
    MPI_Group failed = MPI_GROUP_NULL;
    MPI_Group world = MPI_GROUP_NULL;
    MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &failed);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    const int first = 0;
    MPI_Group_translate_ranks(failed, 1, &first, world, &flag);
    CHECK_EQ(flag, victim);
    MPI_Group_free(&failed);
    MPI_Group_free(&world);
    end();
}

/// The crash comes after it has claimed a slot.
CASE(while_writing_to_an_inbox) {
    let_errors_return();
    int flag = 1;
    MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
    std::size_t bytes = 0;
    const char* broken = half_readable(bytes);
    if (rank == victim) MPI_Send(broken, static_cast<int>(bytes), MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    await_news();
    std::vector<int> data(2000, rank);
    for (int round = 0; round < 2000; ++round) {
        if (rank == 1) MPI_Send(data.data(), 1 + round, MPI_INT, 0, 1, MPI_COMM_WORLD);
        if (rank != 0) continue;
        MPI_Recv(data.data(), 1 + round, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(data[0] == 1 && data[round] == 1);
        data[0] = 0;
    }
    end();
}

CASE(holding_a_lock) {
    int* memory = nullptr;
    MPI_Win window = window_of(memory);
    if (rank == victim) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        for (int other = 0; other < victim; ++other) MPI_Ssend(nullptr, 0, MPI_INT, other, 0, MPI_COMM_WORLD);
        usleep(20'000);
        static_cast<void>(std::raise(SIGKILL));
    }
    MPI_Recv(nullptr, 0, MPI_INT, victim, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window), MPIX_ERR_PROC_FAILED);
    CHECK_EQ(MPI_Win_fence(0, window), MPIX_ERR_PROC_FAILED);
    CHECK_EQ(MPI_Win_free(&window), MPIX_ERR_PROC_FAILED);
    CHECK(window == MPI_WIN_NULL);
    end();
}

/// The crash comes while it has the lock that makes accumulates atomic.
CASE(in_an_accumulate) {
    int* memory = nullptr;
    MPI_Win window = window_of(memory);
    MPI_Win_lock_all(0, window);
    let_errors_return();
    int value = 1;
    MPIX_Comm_agree(MPI_COMM_WORLD, &value);
    std::size_t bytes = 0;
    const char* broken = half_readable(bytes);
    const int count = static_cast<int>(bytes / sizeof(int));
    if (rank == victim) MPI_Accumulate(broken, count, MPI_INT, 0, 0, count, MPI_INT, MPI_SUM, window);
    await_news();
    MPI_Accumulate(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
    CHECK_EQ(MPI_Win_flush(0, window), MPIX_ERR_PROC_FAILED);
    CHECK_EQ(MPI_Win_unlock_all(window), MPIX_ERR_PROC_FAILED);
    MPI_Win_free(&window);
    end();
}

CASE(partitions) {
    std::array<int, 2> data{};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Precv_init(data.data(), 2, 1, MPI_INT, victim, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    lose_victim();
    int arrived = 0;
    int error = MPI_SUCCESS;
    while (error == MPI_SUCCESS && arrived == 0) error = MPI_Parrived(request, 0, &arrived);
    CHECK(error == MPIX_ERR_PROC_FAILED && arrived == 0);
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    MPI_Request_free(&request);
    end();
}

CASE(a_nonblocking_collective) {
    let_errors_return();
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == victim) die_in(50'000, true);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    end();
}

/// The program never acknowledges the death.
CASE(an_interrupted_receive_is_revoked) {
    lose_victim();
    await_news();
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    int flag = 0;
    int index = 0;
    if (rank == 0) {
        CHECK(MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE) != MPI_SUCCESS && flag == 0);
        CHECK(MPI_Testany(1, &request, &index, &flag, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED_PENDING && flag == 0);
    }
    MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
    if (rank == 1 && usleep(50'000) == 0) MPIX_Comm_revoke(MPI_COMM_WORLD);
    MPI_Status status{};
    while (request != MPI_REQUEST_NULL) MPI_Waitall(1, &request, &status);
    CHECK(rank != 0 || status.MPI_ERROR == MPIX_ERR_REVOKED);
    end();
}

CASE(while_the_root_accepts) {
    let_errors_return();
    std::array<char, MPI_MAX_PORT_NAME> port{};
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port.data());
    if (rank == victim) die_in(50'000);
    MPI_Comm joined = MPI_COMM_NULL;
    CHECK_EQ(MPI_Comm_accept(port.data(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &joined), MPIX_ERR_PROC_FAILED);
    end();
}

/// The child comes late, and must neither wait for ever nor take the survivors with it.
CASE(while_the_root_spawns) {
    let_errors_return();
    if (rank == victim) die_in(50'000);
    std::array<std::string, 2> words{"-c", "sleep 0.3; exec ./dying all"};
    std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
    MPI_Comm child = MPI_COMM_NULL;
    CHECK(MPI_Comm_spawn("sh", arguments.data(), 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &child, MPI_ERRCODES_IGNORE) !=
          MPI_SUCCESS);
    MPIX_Comm_revoke(MPI_COMM_WORLD);
    end();
}

/// Ranks 0 and 1 hear of the failure only from the other leader. The second try must find no message of the first.
CASE(in_the_other_group) {
    let_errors_return();
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm rest = MPI_COMM_NULL;
    MPI_Comm joined = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &half);
    lose_victim();
    if (rank == 2) MPIX_Comm_revoke(half);
    const int other_leader = rank < 2 ? 2 : 0;
    CHECK(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, other_leader, 7, &joined) != MPI_SUCCESS);
    MPIX_Comm_shrink(half, &rest);
    CHECK_EQ(MPI_Intercomm_create(rest, 0, MPI_COMM_WORLD, other_leader, 7, &joined), MPI_SUCCESS);
    CHECK_EQ(MPI_Barrier(joined), MPI_SUCCESS);
    end();
}

/// The parents see only a death, and let go of the child before its mpiexec has ended.
CASE(a_child_aborts) {
    let_errors_return();
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        MPI_Barrier(other);
        MPI_Abort(other, 7);
    }
    std::string name = "a_child_aborts";
    std::array<char*, 2> arguments{name.data(), nullptr};
    MPI_Comm_spawn("./dying", arguments.data(), 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    while (other != MPI_COMM_NULL && MPI_Barrier(other) == MPI_SUCCESS) {}
    MPI_Comm_disconnect(&other);
    end();
}

CASE(after_finalizing) {
    if (rank != victim) end();
    MPI_Finalize();
    static_cast<void>(std::raise(SIGKILL));
}

CASE(while_the_others_finalize) {
    if (rank != victim) end();
    usleep(50'000);
    std::exit(5);
}

CASE(by_aborting_itself) {
    let_errors_return();
    if (rank == victim) MPI_Abort(MPI_COMM_SELF, 7);
    await_news();
    end();
}

CASE(with_fatal_errors) {
    if (rank == victim) static_cast<void>(std::raise(SIGKILL));
    MPI_Barrier(MPI_COMM_WORLD);
}

CASE(all) { static_cast<void>(std::raise(SIGKILL)); }

/// Its messages to the victim, which are never received, must not count as being on their way.
CASE(before_a_deadlock) {
    if (rank != victim) MPI_Send(&rank, 1, MPI_INT, victim, 0, MPI_COMM_WORLD);
    lose_victim();
    MPI_Send(&rank, 1, MPI_INT, victim, 0, MPI_COMM_WORLD);
    MPI_Recv(nullptr, 0, MPI_INT, (rank + 1) % victim, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
