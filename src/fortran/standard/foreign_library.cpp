// A Fortran program names only the Fortran library. If another of its libraries was built with MPICH or Open MPI, the
// loader finds that MPI before our C library, and our calls would go there with handles that it cannot read.
#include <dlfcn.h>
#include <mpi.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

/// It has a priority, so that it runs before this library's first call to C.
[[gnu::constructor(101)]] void refuse_foreign_library() {
    Dl_info answering{};
    if (dladdr(reinterpret_cast<void*>(PMPI_Init), &answering) == 0) return;
    const char* name = basename(answering.dli_fname);
    const bool open_mpi = std::strstr(name, ".so.40") != nullptr;
    if (std::strncmp(name, "libmpi", std::strlen("libmpi")) != 0 ||
        (!open_mpi && std::strstr(name, ".so.12") == nullptr))
        return;
    std::fprintf(stderr,
                 "chorus: a library of %s was built for %s (%s) but its Fortran code for the standard ABI, and their "
                 "MPI handles differ; rebuild it with mpifort --abi=%s\n",
                 program_invocation_short_name, open_mpi ? "Open MPI" : "MPICH", name, open_mpi ? "openmpi" : "mpich");
    std::_Exit(EXIT_FAILURE);
}

}  // namespace
