#include "base/log.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/parameters.hpp"
#include "base/text.hpp"

namespace chorus {
namespace {
Rank own_rank = -1;
}

std::string speaker() { return own_rank < 0 ? "" : text("rank {}: ", own_rank); }
void set_speaker(Rank rank) { own_rank = rank; }

void print_line(std::string_view line) { write_all(STDERR_FILENO, text("chorus: {}\n", line)); }
void say(std::string_view line) { print_line(speaker().append(line)); }

bool logs(std::string_view topic) { return std::ranges::count(split(parameter("log").value, ','), topic) > 0; }

}  // namespace chorus
