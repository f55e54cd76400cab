// Prints, for each rank, the ranks that share its package and its NUMA domain, and whether the kernel let it read
// another rank's memory.
#include <mpi.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdio>
#include <vector>

namespace {

int reads = 0;
int refusals = 0;

/// As a mask of bits; 0 if this rank is not confined to one such resource.
int ranks_sharing(const char* resource, int rank) {
    MPI_Info info;
    MPI_Comm part;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", resource);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &part);
    MPI_Info_free(&info);
    if (part == MPI_COMM_NULL) return 0;
    int mask = 1 << rank;
    MPI_Allreduce(MPI_IN_PLACE, &mask, 1, MPI_INT, MPI_BOR, part);
    MPI_Comm_free(&part);
    return mask;
}

}  // namespace

/// Takes the place of the C library's, for the MPI library too.
extern "C" ssize_t process_vm_readv(pid_t pid, const iovec* local, unsigned long locals, const iovec* remote,
                                    unsigned long remotes, unsigned long flags) noexcept {
    const ssize_t size = syscall(SYS_process_vm_readv, pid, local, locals, remote, remotes, flags);
    ++(size >= 0 ? reads : refusals);
    return size;
}

int main() {
    int rank = 0;
    int size = 0;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int package = ranks_sharing("hwloc://Package", rank);
    const int domain = ranks_sharing("hwloc://NUMANode", rank);

    constexpr int bytes = 4 << 20;  // Ranks that send each other so much copy it directly.
    std::vector<char> sent(bytes);
    std::vector<char> received(bytes);
    MPI_Sendrecv(sent.data(), bytes, MPI_CHAR, (rank + 1) % size, 0, received.data(), bytes, MPI_CHAR,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    std::printf("%d %d %d %s\n", rank, package, domain, refusals > 0 ? "refused" : reads > 0 ? "read" : "unused");
}
