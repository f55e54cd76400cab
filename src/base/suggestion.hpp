// Guessing what a misspelt name was meant to be.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace chorus {

/// "; did you mean X?" if a slip of the fingers could have made `word` of some candidate X; else empty.
std::string suggestion_for(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace chorus
