// Shows that a collective call waits for all ranks, without measuring time.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support/cases.hpp"

namespace test {

/// The rank `late` of MPI_COMM_WORLD makes a file before its call, which every rank must find after its own. The pause
/// only gives a call that does not wait the chance to show it.
inline void check_waits_for(int late, const char* name, auto call) {
    int unique = getpid();
    MPI_Bcast(&unique, 1, MPI_INT, late, MPI_COMM_WORLD);
    const std::filesystem::path mark = "latecomer." + std::to_string(unique);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == late) {
        usleep(10'000);
        CHECK(std::ofstream(mark).good());
    }
    call();
    if (!exists(mark)) fail(__FILE__, __LINE__, name + (" has not waited for rank " + show(late)));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == late) remove(mark);
}

}  // namespace test
