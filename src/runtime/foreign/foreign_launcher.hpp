// Running under a launcher that is not ours: PMI's or PMIx's.
#pragma once

#include <memory>

#include "runtime/foreign/process_manager.hpp"
#include "runtime/job.hpp"

namespace chorus {

/// Null if no such launcher started this process. Fails if one promises several ranks and cannot be reached.
std::unique_ptr<ProcessManager> connect_to_foreign_launcher();

/// The first fence, which lasts until the slowest rank starts MPI. It touches nothing but the manager.
void meet_other_ranks(ProcessManager& manager);

/// After that. It has more fences, to which all ranks go straight on.
Job join_foreign_launcher(std::unique_ptr<ProcessManager> manager);

}  // namespace chorus
