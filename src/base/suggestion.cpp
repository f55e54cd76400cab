#include "base/suggestion.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace chorus {
namespace {

/// Whether they differ only in one letter, in two that are swapped, or, if long, in two neighbouring ones.
bool is_close(std::string_view word, std::string_view other) {
    constexpr std::size_t shortest = 4;
    constexpr std::size_t shortest_long = 8;
    const std::size_t length = std::min(word.size(), other.size());
    const std::size_t start = std::ranges::mismatch(word, other).in1 - word.begin();
    word.remove_prefix(start);
    other.remove_prefix(start);
    for (; !word.empty() && !other.empty() && word.back() == other.back(); other.remove_suffix(1))
        word.remove_suffix(1);
    const std::size_t differing = std::max(word.size(), other.size());
    const bool swapped = differing == 2 && std::ranges::is_permutation(word, other);
    return length >= shortest && (swapped || differing <= (length >= shortest_long ? 2U : 1U));
}

/// In lower case, without dashes before it, and with a dash for each underscore.
std::string plain_spelling(std::string_view word) {
    std::string plain = lower_case(word.substr(std::min(word.find_first_not_of('-'), word.size())));
    std::ranges::replace(plain, '_', '-');
    return plain;
}

}  // namespace

std::string suggestion_for(std::string_view word, std::span<const std::string_view> candidates) {
    const std::string plain = plain_spelling(word);
    std::vector<std::string_view> close;
    std::ranges::copy_if(candidates, std::back_inserter(close),
                         [&](std::string_view other) { return is_close(plain, plain_spelling(other)); });
    return close.empty() ? "" : text("; did you mean {}?", nearest(word, close));
}

}  // namespace chorus
