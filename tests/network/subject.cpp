// Jobs for the scripts to watch and to disturb. A case that pauses prints "ready PID" on each rank, and goes on when
// the file that GO names exists.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "support/cases.hpp"

using test::rank;
using test::size;

namespace {

void pass_right() {
    int heard = -1;
    const int left = (rank + size - 1) % size;
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &heard, 1, MPI_INT, left, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    CHECK_EQ(heard, left);
}

void say_ready() {
    std::printf("ready %d\n", getpid());
    CHECK_EQ(std::fflush(stdout), 0);
}

bool may_go() {
    const char* path = std::getenv("GO");
    return path == nullptr || access(path, F_OK) == 0;
}

void wait_outside_mpi_for_rank_1() {
    const char* path = std::getenv("GO");
    if (rank == 1) CHECK(path != nullptr && close(creat(path, 0600)) == 0);
    while (!may_go()) usleep(1000);
}

void use_up_descriptors() {
    const rlimit few{64, 64};
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
    while (open("/dev/null", O_RDONLY) >= 0) {}
}

}  // namespace

CASE(ring) { pass_right(); }

CASE(first_rank_calls) {
    if (rank == 0) MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

CASE(talk_until_told) {
    pass_right();
    std::vector<char> bulk(100'000);
    for (int root = 0; root < std::min(size, 2); ++root)
        MPI_Bcast(bulk.data(), static_cast<int>(bulk.size()), MPI_CHAR, root, MPI_COMM_WORLD);
    say_ready();
    for (int go = 0; go == 0; usleep(1000)) {
        go = may_go() ? 1 : 0;
        MPI_Bcast(&go, 1, MPI_INT, 0, MPI_COMM_WORLD);
        pass_right();
    }
}

CASE(wait_forever) {
    MPI_Barrier(MPI_COMM_WORLD);
    say_ready();
    MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

CASE(last_rank_is_killed) {
    pass_right();
    if (rank == size - 1) CHECK_EQ(std::raise(SIGKILL), 0);
    pass_right();
}

/// Rank 1 stays out of MPI for three seconds, with a call unanswered and its buffers full.
CASE(busy_peer) {
    std::vector<char> bytes(16384);
    first_rank_calls();
    if (rank == 1) sleep(3);
    if (rank == 2) usleep(300'000);
    for (int i = 0; i < 1000; ++i) {
        if (rank != 1) MPI_Send(bytes.data(), 16384, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        for (int from = 1; from < size && rank == 1; ++from)
            MPI_Recv(bytes.data(), 16384, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/// Rank 0 makes no call after its sends, until rank 1 has them all and has made the file.
CASE(sends_need_no_further_call) {
    std::vector<char> bytes(24 << 20);
    if (rank == 1) usleep(100'000);
    for (int i = 0; i < 1020; ++i) {
        const int count = i < 1000 ? 10'000 : i == 1000 ? static_cast<int>(bytes.size()) : 8;
        if (rank == 0) MPI_Send(bytes.data(), count, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        if (rank == 1) MPI_Recv(bytes.data(), count, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    wait_outside_mpi_for_rank_1();
}

/// The same, but rank 0 does not even wait for its sends.
CASE(a_burst_needs_no_further_call) {
    pass_right();
    std::vector<MPI_Request> requests(50, MPI_REQUEST_NULL);
    for (MPI_Request& request : requests) {
        if (rank == 0) MPI_Isend(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        if (int heard = -1; rank == 1) MPI_Recv(&heard, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    wait_outside_mpi_for_rank_1();
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

/// The others send short messages faster than rank 0 takes them. It needs a low CHORUS_UNEXPECTED_LIMIT.
CASE(flood) {
    constexpr int each = 20'000;
    const auto peak_in_mib = [] {
        rusage use{};
        getrusage(RUSAGE_SELF, &use);
        return use.ru_maxrss / 1024;
    };
    MPI_Barrier(MPI_COMM_WORLD);
    const long before = peak_in_mib();
    int value = 0;
    for (int i = 0; rank != 0 && i < each; ++i) MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < each * (size - 1); ++i) {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (i < 500) usleep(1000);
    }
    CHECK(peak_in_mib() - before < 64);
}

/// Over verbs, a buffer stays registered between its messages, and so stays pinned.
CASE(a_buffer_is_registered_once) {
    const auto pinned_kib = [] {
        std::ifstream status("/proc/self/status");
        long kib = -1;
        for (std::string word; status >> word && word != "VmPin:";) {}
        status >> kib;
        return kib;
    };
    constexpr int kib = 2048;
    std::vector<char> bytes(kib * 1024);
    pass_right();
    const long before = pinned_kib();
    for (int i = 0; i < 3; ++i) {
        MPI_Bcast(bytes.data(), kib * 1024, MPI_CHAR, 0, MPI_COMM_WORLD);
        CHECK_EQ((pinned_kib() - before) / kib, 1);
    }
}

/// For a kernel that would else share them with the child. libfabric's cache keeps the registration.
CASE(registered_pages_stay_out_of_a_child) {
    constexpr int size = 2 << 20;
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Bcast(pages, size, MPI_CHAR, 0, MPI_COMM_WORLD);
    const pid_t child = fork();
    if (child == 0) _exit(msync(pages, size, MS_ASYNC) == 0 ? 1 : 0);
    int status = -1;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

CASE(caller_without_descriptors) {
    if (rank == 0) use_up_descriptors();
    first_rank_calls();
}

CASE(listener_without_descriptors) {
    if (rank == 1) use_up_descriptors();
    first_rank_calls();
}
