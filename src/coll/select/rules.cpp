#include "coll/select/rules.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/printable.hpp"
#include "os/system.hpp"

namespace chorus {
namespace {

using Json = nlohmann::json;

struct Mistake {
    int line;
    std::string cause;
};

/// A JSON value that knows its line. An object or array has its members in `parts`, and an empty `value` of its kind.
struct Node {
    std::string key;
    int line = 1;
    Json value;
    std::vector<Node> parts;

    [[nodiscard]] const Node* find(std::string_view wanted) const {
        const auto found = std::ranges::find(parts, wanted, &Node::key);
        return found != parts.end() ? &*found : nullptr;
    }

    [[noreturn]] void refuse(std::string_view what, std::string_view expected) const {
        const std::string actual = value.is_structured() ? text("an {}", value.type_name()) : value.dump();
        throw Mistake{line, text("{} is {}, but must be {}", what, actual, expected)};
    }
};

/// Hands the parser one character at a time, noting the line of the last, because it does not tell where a value is.
struct LineCounter {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = const char&;

    const char& operator*() const { return *place; }
    LineCounter& operator++() {
        *line += std::exchange(line_ended, *place++ == '\n') ? 1 : 0;
        return *this;
    }
    bool operator==(const LineCounter& other) const { return place == other.place; }

    const char* place;
    int* line;
    bool line_ended = false;
};

Node parse(std::string_view content) {
    constexpr int deepest = 32;
    constexpr int most_values = 5'000'000;
    int values = 0;
    int line = 1;
    std::vector<Node> open(1);  // The first is a holder for the whole.
    Node next;
    const auto on_event = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        using enum Json::parse_event_t;
        if (depth > deepest) throw Mistake{line, text("the brackets are nested too deeply; the limit is {}", deepest)};
        if (event == key || !open.back().value.is_object()) next.line = line;
        if (event == key) {
            next.key = lower_case(trimmed(parsed.get<std::string>()));
            return true;
        }
        if (event != object_end && event != array_end) {
            if (++values > most_values) throw Mistake{line, text("there are more than {} values", most_values)};
            next.value = event == object_start ? Json::object() : event == array_start ? Json::array() : parsed;
            open.push_back(std::exchange(next, {}));
        }
        if (event != object_start && event != array_start) {
            open[open.size() - 2].parts.push_back(std::move(open.back()));
            open.pop_back();
        }
        // The parser must keep no finished value, because it searches all that it has kept at the end of each object.
        return event == object_start || event == array_start;
    };
    if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff"))
        throw Mistake{1, "the file is in UTF-16; save it as UTF-8"};
    try {
        std::ignore = Json::parse(LineCounter{std::to_address(content.begin()), &line},
                                  LineCounter{std::to_address(content.end()), &line}, on_event,
                                  /*allow_exceptions=*/true, /*ignore_comments=*/true);
    } catch (const Json::exception& problem) {
        std::string_view cause = problem.what();  // "[its id] parse error at its idea of the place: the cause"
        cause.remove_prefix(cause.find("] ") + 2);
        if (cause.starts_with("parse error")) cause.remove_prefix(cause.find(": ") + 2);
        throw Mistake{line, text("not valid JSON: {}", cause)};
    }
    return std::move(open.front().parts.front());
}

void check_keys(const Node& object, std::string_view valid_keys) {
    const std::vector<std::string_view> valid = split(valid_keys, ',');
    for (const Node& member : object.parts) {
        if (std::ranges::count(valid, member.key) == 0) {
            throw Mistake{member.line,
                          text(R"(unknown key "{}"; did you mean "{}"?)", member.key, nearest(member.key, valid))};
        }
        if (object.find(member.key) != &member) throw Mistake{member.line, text("\"{}\" is given twice", member.key)};
    }
}

const Node& required(const Node& object, std::string_view what, std::string_view key) {
    const Node* member = object.find(key);
    if (member == nullptr) throw Mistake{object.line, text("{} has no \"{}\"", what, key)};
    return *member;
}

std::string name_in(const Node& member) {
    if (!member.value.is_string()) member.refuse(member.key, "a name in quotes");
    return lower_case(trimmed(member.value.get<std::string>()));
}

/// Takes 1e6 and 4096.0 too, which is how scripts often write them.
Count count_in(const Node& member) {
    const long double number = member.value.is_number() ? member.value.get<long double>() : -1;
    if (number < 0 || number >= 0x1p63L || number != std::floor(number))
        member.refuse(member.key, "a whole number below 2^63, not negative, without quotes");
    return static_cast<Count>(number);
}

const AnyCatalog& operation_in(const Node& member) {
    const std::string wanted = name_in(member);
    std::vector<std::string_view> names;
    for (const AnyCatalog* operation : AnyCatalog::all()) {
        if (operation->name == wanted) return *operation;
        names.push_back(operation->name);
    }
    throw Mistake{member.line,
                  text("unknown operation {}; did you mean \"{}\"?", member.value.dump(), nearest(wanted, names))};
}

const Algorithm& algorithm_in(const Node& member, const AnyCatalog& operation) {
    if (const Algorithm* algorithm = operation.find(name_in(member))) return *algorithm;
    throw Mistake{member.line, text("{} has no algorithm {}; it has {}", operation.name, member.value.dump(),
                                    operation.algorithm_names())};
}

void read_range(const Node& rule, const AnyCatalog& operation, std::string_view unit, Count& least, Count& most) {
    for (const auto& [end, limit] : {std::pair("min", &least), std::pair("max", &most)}) {
        const Node* member = rule.find(text("{}_{}", end, unit));
        if (member == nullptr) continue;
        if (unit == "bytes" && !operation.sized) {
            throw Mistake{member->line, text("{} cannot be chosen by {}, because its ranks share no message size",
                                             operation.name, member->key)};
        }
        *limit = count_in(*member);
    }
    if (least > most) throw Mistake{rule.line, text("min_{0} is {1}, which is above max_{0}, {2}", unit, least, most)};
}

LocalityLevel level_in(const Node& member) {
    const auto* found = std::ranges::find(locality_level_names, name_in(member));
    if (found == locality_level_names.end()) member.refuse(member.key, "cache, numa, socket, node or cluster");
    return static_cast<LocalityLevel>(found - locality_level_names.begin());
}

void read_locality(const Node& object, int version, Rule& rule) {
    for (const Node& member : object.parts) {
        if (version == 1 && (member.key.ends_with("_nodes") || member.key.ends_with("_level")))
            throw Mistake{member.line, text(R"("{}" needs "version": 2)", member.key)};
    }
    read_range(object, *rule.operation, "nodes", rule.min_nodes, rule.max_nodes);
    if (const Node* least = object.find("min_level")) rule.min_level = level_in(*least);
    if (const Node* most = object.find("max_level")) rule.max_level = level_in(*most);
    if (rule.min_level > rule.max_level) throw Mistake{object.line, "min_level is above max_level"};
}

Rule rule_in(const Node& object, int version) {
    if (!object.value.is_object()) object.refuse("a rule", R"(like {"operation": "bcast", "algorithm": "linear"})");
    check_keys(object,
               "operation,algorithm,min_ranks,max_ranks,min_bytes,max_bytes,min_nodes,max_nodes,min_level,max_level,"
               "comment");
    const AnyCatalog& operation = operation_in(required(object, "the rule", "operation"));
    Rule rule{.operation = &operation,
              .algorithm = &algorithm_in(required(object, "the rule", "algorithm"), operation),
              .line = object.line};
    read_range(object, operation, "ranks", rule.min_ranks, rule.max_ranks);
    read_range(object, operation, "bytes", rule.min_bytes, rule.max_bytes);
    read_locality(object, version, rule);
    return rule;
}

std::vector<Rule> rules_in(const Node& file) {
    if (!file.value.is_object()) file.refuse("the file", R"(like {"version": 2, "rules": [...]})");
    // The version comes first, because another may have other keys.
    if (const Node* given = file.find("version");
        given != nullptr && given->value != 1 && given->value != rules_format_version)
        given->refuse("version", text("1 or {} for this release", rules_format_version));
    check_keys(file, "version,comment,rules");
    const int version = required(file, "the file", "version").value.get<int>();
    const Node& list = required(file, "the file", "rules");
    if (!list.value.is_array()) list.refuse("rules", "an array");
    std::vector<Rule> rules(list.parts.size());
    std::ranges::transform(list.parts, rules.begin(), [&](const Node& rule) { return rule_in(rule, version); });
    return rules;
}

}  // namespace

std::vector<Rule> parse_rules(std::string_view content, std::string_view path) {
    try {
        return rules_in(parse(content));
    } catch (const Mistake& mistake) {
        fail(Err::arg, "rules file {}, line {}: {}", path, mistake.line, abridged(mistake.cause));
    }
}

std::vector<Rule> read_rules(const std::string& path) { return parse_rules(read_users_file(path, "rules file"), path); }

const Rule* RuleIndex::first_for(const AnyCatalog& operation, const Algorithm& algorithm, GroupShape group,
                                 Count bytes) {
    Ranges& ranges = ranges_[{&operation, &algorithm, group}];
    const auto rule_at = [&](Count size) { return std::prev(ranges.upper_bound(size))->second; };
    if (ranges.empty()) {
        ranges[SelectionKey::unknown] = nullptr;
        // From the last rule to the first, so that each overwrites the later ones.
        for (const Rule& rule : std::views::reverse(rules_)) {
            if (rule.operation != &operation || rule.algorithm != &algorithm || !rule.covers(group)) continue;
            if (rule.max_bytes < Rule{}.max_bytes) ranges.try_emplace(rule.max_bytes + 1, rule_at(rule.max_bytes));
            ranges.erase(ranges.lower_bound(rule.min_bytes), ranges.upper_bound(rule.max_bytes));
            ranges[rule.min_bytes] = &rule;
        }
    }
    return rule_at(bytes);
}

}  // namespace chorus
