// Text as a shell would read and write it, and the words of the files that users give to mpiexec.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "base/suggestion.hpp"
#include "launcher/common/messages.hpp"
#include "os/users_file.hpp"

namespace chorus::launcher {

/// Honours quotes, backslashes and a # that begins a word. Nothing is expanded.
Words split_words(std::string_view line);

std::string quoted_for_shell(std::string_view word);

/// For people to read: the job's programs and their arguments, with colons between.
std::string command_line_of(const JobSpec& spec);

/// Gives `read` the words of each line that has any, and adds the line and its number to the errors of that. Blanks
/// separate words, but not around "=", and a # begins a comment.
void read_settings_lines(std::string_view content, std::string_view file_name,
                         const std::function<void(const Words&)>& read);

/// Fails, with `what` in the message, unless `digits` is a number from `least` to a million.
int parse_count(std::string_view digits, std::string_view what, int least = 1);

inline constexpr int most_ranks = 1'000'000;

}  // namespace chorus::launcher
