// Finding which ranks of a job share a node, and giving those one JobMemory, when the launcher does neither.
#pragma once

#include "runtime/foreign/foreign_launcher.hpp"

namespace chorus {

/// Fills in the job's `memory`, `nodes` and `oversubscribed`. All ranks call this.
void share_node_memory(ForeignLauncher& launcher, Job& job);

}  // namespace chorus
