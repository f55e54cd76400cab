// Living within `ulimit -l`, which limits the memory that verbs may register.
#pragma once

#include <optional>

#include "transport/ofi/fabric.hpp"

namespace chorus {

/// Nothing if there is no limit, or if this process is exempt from it.
std::optional<Count> locked_memory_limit();

/// The most that libfabric's rxm over verbs registers for itself, if all peers send all that they may. It does so as it
/// goes along, and if it is refused then, a send fails or a connection is never made.
Count locked_by_verbs(const FabricNeeds& needs);

}  // namespace chorus
