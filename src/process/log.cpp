#include "process/log.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "os/descriptor.hpp"
#include "process/parameters.hpp"
#include "process/process.hpp"

namespace chorus {
std::string speaker() { return process.speaker < 0 ? "" : text("rank {}: ", process.speaker); }
void set_speaker(Rank rank) { process.speaker = rank; }

void print_line(std::string_view line) { write_all(STDERR_FILENO, text("chorus: {}\n", line)); }
void say(std::string_view line) { print_line(speaker().append(line)); }

bool logs(std::string_view topic) { return std::ranges::count(split(parameter("log").value, ','), topic) > 0; }

}  // namespace chorus
