// Version 1 of the PMI wire protocol, which Hydra and `srun --mpi=pmi2` speak over an inherited socket.
#pragma once

#include <memory>

#include "os/descriptor.hpp"
#include "runtime/foreign/process_manager.hpp"

namespace chorus {

/// Fails, like the launcher's methods, on a reply that is malformed, too long or a refusal.
std::unique_ptr<ProcessManager> connect_pmi(Descriptor socket, Rank rank, int size);

}  // namespace chorus
