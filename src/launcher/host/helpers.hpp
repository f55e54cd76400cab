// A rank's helpers: the processes that it has left running and that still hold its output, such as a compressor.
#pragma once

#include <deque>
#include <span>

#include "launcher/host/line_reader.hpp"
#include "os/processes.hpp"

namespace chorus::launcher {

struct Helper {
    ProcessStatus process;
    Rank rank;
};

/// Those among this process's descendants whose descriptors /proc lets it see.
std::vector<Helper> find_helpers(const std::deque<LineReader>& readers);

/// Such as "xz (pid 71, of rank 0), tee (pid 75, of rank 1)".
std::string helpers_in_words(std::span<const Helper> helpers);

}  // namespace chorus::launcher
