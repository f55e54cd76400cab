// Finding which ranks of a job can share memory, and giving those one JobMemory, when the launcher does not.
#pragma once

#include "runtime/foreign/process_manager.hpp"
#include "runtime/job.hpp"
#include "runtime/job_directory.hpp"

namespace chorus {

/// Fills in the job's `memory` and `oversubscribed`. The directory knows only this node's ranks. All ranks call this.
JobDirectory share_node_memory(ProcessManager& manager, Job& job);

}  // namespace chorus
