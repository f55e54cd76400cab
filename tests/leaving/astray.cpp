// Ranks that end a job, or leave the others behind, at a bad moment. going_astray.py runs each case.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "support/cases.hpp"

using namespace test;

namespace {

[[maybe_unused]] const int asked_for = thread_level =
    std::getenv("MULTIPLE") != nullptr ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;

void sum_without_rank_1(auto instead) {
    int sum = 1;
    if (rank == 1) instead();
    if (rank != 1) MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    std::printf("rank %d got through\n", rank);
}

void duplicate_world() {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
}

[[noreturn]] void keep_calling() {
    for (int flag = 0;;) MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
}

}  // namespace

CASE(finalize_instead) {
    sum_without_rank_1([] { MPI_Finalize(); });
}

CASE(duplicate_instead) { sum_without_rank_1(duplicate_world); }

CASE(finalize_instead_of_duplicating) {
    rank == 1 ? static_cast<void>(MPI_Finalize()) : duplicate_world();
    std::printf("rank %d got through\n", rank);
}

CASE(abort_in_a_signal_handler) {
    std::thread(keep_calling).detach();
    static_cast<void>(std::signal(SIGALRM, [](int) {
        int own = -1;
        MPI_Comm_rank(MPI_COMM_WORLD, &own);
        MPI_Abort(MPI_COMM_WORLD, 59 + own);
    }));
    ualarm(5000, 0);
    keep_calling();
}

CASE(finalize_in_a_signal_handler) {
    MPI_Barrier(MPI_COMM_WORLD);
    static_cast<void>(std::signal(SIGALRM, [](int) { _exit(MPI_Finalize()); }));
    ualarm(50'000 + 100'000 * rank, 0);
    MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

CASE(abort_while_a_thread_reads_input) {
    std::array<int, 2> silent{};
    CHECK(pipe(silent.data()) == 0 && dup2(silent[0], STDIN_FILENO) == STDIN_FILENO);
    flockfile(stdin);
    std::thread([] { MPI_Abort(MPI_COMM_WORLD, 59); }).detach();
    static_cast<void>(std::getchar());
}

CASE(collective_in_a_child) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0 && fork() == 0) MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) wait(nullptr);
}
