// PMIx, which Open MPI's mpirun and `srun --mpi=pmix` offer through the OpenPMIx client library.
#pragma once

#include <memory>

#include "runtime/foreign/process_manager.hpp"

namespace chorus {

/// Loads the library. Fails if there is none, or if it cannot reach the launcher.
std::unique_ptr<ProcessManager> connect_pmix();

}  // namespace chorus
