// Rank 1 does not call MPI until the file named first exists, and rank 0 makes that file when it has a session and a
// group. With a second argument, it first makes a communicator with all the other ranks, and uses that. If
// that is "never", rank 1 exits at once; "stranded" is the same, but the others then ask for a communicator with it.
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include "../support/members.hpp"

int main(int argc, char** argv) {
    constexpr int late = 1;
    const char* announced = std::getenv("CHORUS_JOB_RANK");
    if (argc < 2 || announced == nullptr) return 2;
    const long rank = std::strtol(announced, nullptr, 10);
    const std::string mode = argc > 2 ? argv[2] : "";
    if (rank == late && (mode == "never" || mode == "stranded")) return 0;
    while (rank == late && access(argv[1], F_OK) != 0) usleep(1000);

    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group others = MPI_GROUP_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_excl(all, 1, &late, &others);
    const int early = argc > 2 && rank != late ? count_members(others) : 0;
    if (rank == 0) std::ofstream(argv[1]).put('\n');
    if (mode == "never") usleep(300'000);  // For mpiexec to see the others at work.
    const int members = mode == "never" ? 0 : count_members(all);
    if (rank == 0) std::printf("%d of %d\n", early, members);
    MPI_Group_free(&others);
    MPI_Group_free(&all);
    return MPI_Session_finalize(&session);
}
