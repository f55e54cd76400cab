// A snapshot of the job as text for a terminal. Each line of these begins with a newline, to follow a heading.
#pragma once

#include "tools/deadlock/report/inquiry.hpp"

namespace chorus::launcher {

/// What each rank is doing, with one entry for those in the same state, and then the diagnosis.
std::string picture_of(const Snapshot& snapshot, bool with_pids = false);

/// Why blocked ranks may yet go on.
std::string doubts_in(const Snapshot& snapshot);

}  // namespace chorus::launcher
