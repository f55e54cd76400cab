// What the ranks' waits, taken together, suggest is wrong.
#pragma once

#include "tools/deadlock/report/inquiry.hpp"

namespace chorus::launcher {

/// A line each: the ranks missing from collectives, a cycle of waits, waits for ranks that are done, and near misses.
std::vector<std::string> diagnose(const Snapshot& snapshot);

}  // namespace chorus::launcher
