// Whether the ranks of a collective agree on what it is. One small allreduce ahead of it tells all of them.
#pragma once

#include "tools/collective_call.hpp"

namespace chorus::tools {

/// If `blocking`, returns only when every rank has come, and not at all if the collective would go wrong.
void check_collective(Comm& comm, const CollectiveCall& call, bool blocking);

}  // namespace chorus::tools
