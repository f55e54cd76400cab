#define FMT_HEADER_ONLY
// Otherwise fmt links the C++ library's locales, whose tables every process would have to relocate as it starts.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>

namespace chorus {
namespace {

/// Shifts the letters from `first` on to the other case; unlike tolower, whatever the program's locale.
std::string recased(std::string_view original, char first, char first_wanted) {
    std::string result(original);
    for (char& letter : result) {
        if (letter >= first && letter <= first + ('z' - 'a')) letter = static_cast<char>(letter - first + first_wanted);
    }
    return result;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments) {
    return fmt::vformat(pattern, arguments);
}

std::string lower_case(std::string_view original) { return recased(original, 'A', 'a'); }
std::string upper_case(std::string_view original) { return recased(original, 'a', 'A'); }

std::string_view trimmed(std::string_view original) {
    constexpr std::string_view blanks = " \t\r\n";
    original.remove_prefix(std::min(original.find_first_not_of(blanks), original.size()));
    return original.substr(0, original.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view whole, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t begin = 0; !whole.empty() && begin <= whole.size(); begin += parts.back().size() + 1) {
        parts.push_back(whole.substr(begin, whole.find(separator, begin) - begin));
    }
    return parts;
}

std::string join(std::span<const std::string_view> parts, std::string_view separator) {
    std::string whole;
    for (const std::string_view& part : parts) whole.append(&part == parts.data() ? "" : separator).append(part);
    return whole;
}

std::optional<std::int64_t> parse_integer(std::string_view digits) {
    std::int64_t value = 0;
    const auto [stop, problem] = std::from_chars(digits.begin(), digits.end(), value);
    if (problem != std::errc{} || stop != digits.end()) return std::nullopt;
    return value;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
    constexpr std::size_t longest_name = 64;  // What lies beyond costs time, and brings no candidate nearer.
    const std::string start = lower_case(word.substr(0, longest_name));
    const auto distance = [&](std::string_view other) { return edit_distance(start, lower_case(other)); };
    return candidates.empty() ? std::string_view{} : *std::ranges::min_element(candidates, {}, distance);
}

}  // namespace chorus
