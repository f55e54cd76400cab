// PMIx, which Open MPI's mpirun and `srun --mpi=pmix` offer through the OpenPMIx client library.
#pragma once

#include "runtime/foreign/foreign_launcher.hpp"

namespace chorus {

/// Loads the library. Fails if there is none, or if it cannot reach the launcher.
std::unique_ptr<ForeignLauncher> connect_pmix();

}  // namespace chorus
