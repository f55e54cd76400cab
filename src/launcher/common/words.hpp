// Text as a shell would read and write it.
#pragma once

#include <string_view>

#include "launcher/common/messages.hpp"
#include "os/users_file.hpp"

namespace chorus::launcher {

/// Honours quotes, backslashes and a # that begins a word. Nothing is expanded.
Words split_words(std::string_view line);

std::string quoted_for_shell(std::string_view word);

/// For people to read: the job's programs and their arguments, with colons between.
std::string command_line_of(const JobSpec& spec);

/// Fails, with `what` in the message, unless `digits` is a number from `least` to a million.
int parse_count(std::string_view digits, std::string_view what, int least = 1);

inline constexpr int most_ranks = 1'000'000;

}  // namespace chorus::launcher
