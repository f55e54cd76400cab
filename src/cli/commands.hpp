// The subcommands of `chorus`. Each takes the words after its name, and throws Error when it fails.
#pragma once

#include <span>
#include <string_view>

namespace chorus::cli {

using Words = std::span<const std::string_view>;

void checkpoint(Words words);
void env(Words words);
void info(Words words);
void restart(Words words);
void status(Words words);
void tune(Words words);

/// What `tune` runs on each rank.
void measure(Words words);

/// Writes to standard output.
void print(std::string_view output);

}  // namespace chorus::cli
