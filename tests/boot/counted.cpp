// Prints how many requests each rank makes of its launcher over PMI, in a job in which rank 1 talks to all.
#include <mpi.h>
#include <sys/socket.h>

#include <cstdio>
#include <cstdlib>

namespace {

int launcher = -1;
int requests = 0;

}  // namespace

/// Takes the place of the C library's, for the MPI library too.
extern "C" ssize_t send(int socket, const void* bytes, size_t size, int flags) {
    if (socket == launcher) ++requests;
    return sendto(socket, bytes, size, flags, nullptr, 0);
}

int main() {
    const char* descriptor = std::getenv("PMI_FD");
    if (descriptor == nullptr) return 2;
    launcher = std::atoi(descriptor);
    int rank = 0;
    int size = 0;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int received = rank;
    for (int other = 0; rank == 1 && other < size; ++other) {
        if (other != rank) MPI_Send(&other, 1, MPI_INT, other, 0, MPI_COMM_WORLD);
    }
    if (rank != 1) MPI_Recv(&received, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    std::printf("%d %d\n", received, requests);
}
