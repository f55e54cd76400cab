// Rank 0 sends and exits at once, while rank 1 is elsewhere. Ending a session has no barrier, so
// only the transport sees to it that the data arrives. Rank 1 prints how much did.
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <vector>

int main() {
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    int rank = 0;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "parting", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Barrier(comm);

    std::vector<int> words(2500);
    int total = 0;
    if (rank == 1) usleep(200'000);
    for (int i = 0; i < 100; ++i) {
        words.back() = rank == 0 ? 1 : 0;
        if (rank == 0) MPI_Send(words.data(), 2500, MPI_INT, 1, 0, comm);
        if (rank == 1) MPI_Recv(words.data(), 2500, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        total += words.back();
    }
    if (rank == 1) std::printf("%d\n", total);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
}
