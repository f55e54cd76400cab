// Rules files: a user's own choice of algorithms, by operation, communicator size and message size.
#pragma once

#include <limits>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "coll/select/catalog.hpp"

namespace chorus {

inline constexpr int rules_format_version = 1;

struct Rule {
    const AnyCatalog* operation = nullptr;
    const Algorithm* algorithm = nullptr;
    Count min_ranks = 0;
    Count max_ranks = std::numeric_limits<Count>::max();
    Count min_bytes = SelectionKey::unknown;
    Count max_bytes = std::numeric_limits<Count>::max();
    int line = 0;
};

/// Finds the rule for a call in logarithmic time, however long the file is.
class RuleIndex {
public:
    explicit RuleIndex(std::vector<Rule> rules) : rules_(std::move(rules)) {}

    /// The first rule that names `algorithm` and covers the call, or null. An earlier rule has a lower address.
    const Rule* first_for(const AnyCatalog& operation, const Algorithm& algorithm, int ranks, Count bytes);

private:
    /// The rule for each size in bytes, from its key up to the next.
    using Ranges = std::map<Count, const Rule*>;

    std::vector<Rule> rules_;
    std::map<std::tuple<const AnyCatalog*, const Algorithm*, int>, Ranges> ranges_;  ///< Filled on first use.
};

/// The rules, in the file's order. Both fail with the line and cause of the first mistake.
std::vector<Rule> read_rules(const std::string& path);
std::vector<Rule> parse_rules(std::string_view content, std::string_view path);

}  // namespace chorus
