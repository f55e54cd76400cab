// Running under a launcher that is not ours: PMI's or PMIx's.
#pragma once

#include <optional>

#include "runtime/job.hpp"

namespace chorus {

/// Nothing if no such launcher started this process. Fails if one promises several ranks and cannot be reached.
std::optional<Job> join_foreign_launcher();

}  // namespace chorus
