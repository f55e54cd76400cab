// Rules files: a user's own choice of algorithms, by operation, communicator size and message size.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "coll/catalog.hpp"

namespace chorus {

inline constexpr int rules_format_version = 1;

struct Rule {
    const AnyCatalog* operation = nullptr;
    const Algorithm* algorithm = nullptr;
    Count min_ranks = 0;
    Count max_ranks = std::numeric_limits<Count>::max();
    Count min_bytes = Demand::unknown;
    Count max_bytes = std::numeric_limits<Count>::max();
    int line = 0;

    [[nodiscard]] bool covers(int ranks, Count bytes) const {
        return min_ranks <= ranks && ranks <= max_ranks && min_bytes <= bytes && bytes <= max_bytes;
    }
};

/// The rules, in the file's order. Both fail with the line and cause of the first mistake.
std::vector<Rule> read_rules(const std::string& path);
std::vector<Rule> parse_rules(std::string_view content, std::string_view path);

}  // namespace chorus
