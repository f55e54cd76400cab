// Text from the user's program, made fit for a terminal.
#pragma once

#include <string>
#include <string_view>

namespace chorus {

/// Writes control characters, newlines among them, and bytes that are not UTF-8 as \xNN.
std::string printable(std::string_view original);

/// Leaves out the middle of a message that quotes a huge word, which would push its cause off the screen.
std::string abridged(std::string_view message);

}  // namespace chorus
