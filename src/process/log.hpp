// What the library says on standard error.
#pragma once

#include <string>
#include <string_view>

#include "base/basics.hpp"

namespace chorus {

/// "rank 3: " once this process knows its rank, else empty.
std::string speaker();
void set_speaker(Rank rank);

/// Writes "chorus: <line>" in one system call, so that ranks' lines do not interleave.
void print_line(std::string_view line);

/// The same, naming this rank.
void say(std::string_view line);

/// Whether the `log` parameter asks for `topic`. Callers keep the answer.
bool logs(std::string_view topic);

}  // namespace chorus
