// Finding which ranks of a job share a machine, and giving those one JobMemory, when the launcher does neither.
#pragma once

#include "boot/foreign_launcher.hpp"

namespace chorus {

/// Fills in the job's `memory`, `machines` and `crowded`. All ranks call this.
void share_machine_memory(ForeignLauncher& launcher, Job& job);

}  // namespace chorus
