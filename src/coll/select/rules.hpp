// Rules files: a user's own choice of algorithms, by operation, the communicator's size and locality, and message size.
#pragma once

#include <limits>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "coll/select/catalog.hpp"
#include "comm/locality.hpp"

namespace chorus {

/// Version 1 is the same without the limits on nodes and levels.
inline constexpr int rules_format_version = 2;

/// What a rule may ask of a communicator.
struct GroupShape {
    int ranks;
    int nodes = 1;
    LocalityLevel level = LocalityLevel::node;
    auto operator<=>(const GroupShape&) const = default;
};

struct Rule {
    const AnyCatalog* operation = nullptr;
    const Algorithm* algorithm = nullptr;
    Count min_ranks = 0;
    Count max_ranks = std::numeric_limits<Count>::max();
    Count min_bytes = SelectionKey::unknown;
    Count max_bytes = std::numeric_limits<Count>::max();
    Count min_nodes = 0;
    Count max_nodes = std::numeric_limits<Count>::max();
    LocalityLevel min_level = LocalityLevel::cache;
    LocalityLevel max_level = LocalityLevel::cluster;
    int line = 0;

    [[nodiscard]] bool covers(const GroupShape& group) const {
        return min_ranks <= group.ranks && group.ranks <= max_ranks && min_nodes <= group.nodes &&
               group.nodes <= max_nodes && min_level <= group.level && group.level <= max_level;
    }
};

/// Finds the rule for a call in logarithmic time, however long the file is.
class RuleIndex {
public:
    explicit RuleIndex(std::vector<Rule> rules) : rules_(std::move(rules)) {}

    /// The first rule that names `algorithm` and covers the call, or null. An earlier rule has a lower address.
    const Rule* first_for(const AnyCatalog& operation, const Algorithm& algorithm, GroupShape group, Count bytes);

private:
    /// The rule for each size in bytes, from its key up to the next.
    using Ranges = std::map<Count, const Rule*>;

    std::vector<Rule> rules_;
    std::map<std::tuple<const AnyCatalog*, const Algorithm*, GroupShape>, Ranges> ranges_;  ///< Filled on first use.
};

/// The rules, in the file's order. Both fail with the line and cause of the first mistake.
std::vector<Rule> read_rules(const std::string& path);
std::vector<Rule> parse_rules(std::string_view content, std::string_view path);

}  // namespace chorus
