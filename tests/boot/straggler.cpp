// Rank 1 starts MPI only when rank 0 has a session, a group and a datatype, and then with MPI_Init. Rank 2 opens a
// session, and makes no call until those two have used a communicator of their own. Files in the folder that is named
// first tell them so.
#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include "../support/members.hpp"

namespace {

void await(const std::string& file) {
    for (int waited = 0; access(file.c_str(), F_OK) != 0; ++waited) {
        if (waited == 20'000) MPI_Abort(MPI_COMM_SELF, 3);
        usleep(1000);
    }
}

/// It must neither hang nor speak to the launcher in its parent's place.
bool child_is_refused(MPI_Group group) {
    const pid_t child = fork();
    if (child == 0) _exit(count_members(group) > 0 ? 0 : 2);
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == MPI_ERR_OTHER;
}

}  // namespace

int main(int argc, char** argv) {
    const char* announced = std::getenv(std::getenv("PMI_FD") != nullptr ? "PMI_RANK" : "PMIX_RANK");
    if (argc < 2 || announced == nullptr) return 2;
    const std::string folder = argv[1];
    const bool late = std::string(announced) == "1";
    if (late) {
        await(folder + "/prepared");
        MPI_Init(nullptr, nullptr);
    }

    MPI_Session session = MPI_SESSION_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group pair = MPI_GROUP_NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    int sets = 0;
    int rank = 0;
    int size = 0;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &sets);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_incl(all, 2, std::array{0, 1}.data(), &pair);
    MPI_Group_rank(all, &rank);
    MPI_Group_size(all, &size);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Type_free(&type);
    if (rank == 0 && !child_is_refused(pair)) MPI_Abort(MPI_COMM_SELF, 4);
    if (rank == 0) std::ofstream(folder + "/prepared").put('\n');

    const int early = rank < 2 ? count_members(pair) : 0;
    if (rank == 0) std::ofstream(folder + "/talked").put('\n');
    await(folder + "/talked");
    std::printf("rank %d of %d: %d sets, %d, then %d\n", rank, size, sets, early, count_members(all));
    if (!late) MPI_Init(nullptr, nullptr);
    MPI_Group_free(&pair);
    MPI_Group_free(&all);
    MPI_Session_finalize(&session);
    return MPI_Finalize();
}
