// Formatting, and the string handling behind friendly messages.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace chorus {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, with the formatter compiled once instead of in every file.
template <class... Arguments>
std::string text(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
    return format_erased(pattern, fmt::make_format_args(arguments...));
}

std::string lower_case(std::string_view original);
std::string upper_case(std::string_view original);
std::string_view trimmed(std::string_view original);
std::vector<std::string_view> split(std::string_view whole, char separator);
std::string join(std::span<const std::string_view> parts, std::string_view separator);

/// The value of `digits` if all of it is one decimal integer.
std::optional<std::int64_t> parse_integer(std::string_view digits);

/// The candidate that the fewest edits turn `word` into, ignoring case.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace chorus
