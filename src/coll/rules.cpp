#include "coll/rules.hpp"

#include <nlohmann/json.hpp>

#include "base/descriptor.hpp"

namespace chorus {
namespace {

using Json = nlohmann::json;

/// Hands the parser one character at a time, counting lines, because the parser does not tell where a value is.
struct LineCounter {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = const char&;

    const char& operator*() const { return *place; }
    LineCounter& operator++() {
        *line += *place++ == '\n' ? 1 : 0;
        return *this;
    }
    bool operator==(const LineCounter& other) const { return place == other.place; }

    const char* place;
    int* line;
};

/// Reads { "version": 1, "rules": [ { "operation": ..., "algorithm": ..., limits }, ... ] } as the parser meets it.
class RulesReader {
public:
    explicit RulesReader(std::string_view path) : path_(path) {}

    std::vector<Rule> read(std::string_view content) {
        const auto on_event = [&](int depth, Json::parse_event_t event, const Json& value) {
            handle(depth, event, value);
            return true;
        };
        try {
            const Json whole = Json::parse(LineCounter{content.data(), &line_},
                                           LineCounter{content.data() + content.size(), &line_}, on_event, true, true);
        } catch (const Json::exception& problem) {
            const std::string_view message = problem.what();
            refuse(line_, text("not valid JSON: {}",
                               trimmed(message.substr(message.find_first_of(":]", message.find(']') + 1) + 1))));
        }
        for (const char* required : {"version", "rules"}) {
            if (!file_keys_.contains(required)) refuse(1, text("the file has no \"{}\"", required));
        }
        return rules_;
    }

private:
    static constexpr int file_depth = 1;
    static constexpr int rule_depth = 3;

    struct Field {
        Json value;
        int line;
    };
    using Fields = std::map<std::string, Field, std::less<>>;

    [[noreturn]] void refuse(int line, const std::string& cause) const {
        fail(Err::arg, "rules file {}, line {}: {}", path_, line, cause);
    }

    void handle(int depth, Json::parse_event_t event, const Json& parsed) {
        using enum Json::parse_event_t;
        const bool in_rules = field_ != nullptr && (depth > file_depth || field_ == find(file_keys_, "rules"));
        if (event == key) {
            depth == file_depth
                ? note_key(file_keys_, parsed, "version,comment,rules")
                : note_key(rule_keys_, parsed, "operation,algorithm,min_ranks,max_ranks,min_bytes,max_bytes,comment");
        } else if (event == object_start && depth == rule_depth - 1) {
            rule_keys_.clear();
            rules_.push_back({.line = line_});
        } else if (event == object_end && depth == rule_depth - 1) {
            finish(rules_.back());
        } else if (event == value && (depth == rule_depth || (depth == file_depth && !in_rules))) {
            field_->value = parsed;
            if (field_ == find(file_keys_, "version") && parsed != rules_format_version) {
                refuse(field_->line, text("the version is {}, but this release reads version {}", parsed.dump(),
                                          rules_format_version));
            }
        } else if (event != object_end && event != array_end && !(event == object_start && depth == 0) &&
                   !(event == array_start && depth == file_depth && in_rules)) {
            refuse(line_,
                   R"(expected the form {"version": 1, "rules": [{"operation": "bcast", "algorithm": "linear"}]})");
        }
    }

    static Field* find(Fields& fields, std::string_view key) {
        const auto found = fields.find(key);
        return found != fields.end() ? &found->second : nullptr;
    }

    void note_key(Fields& fields, const Json& given, std::string_view valid_keys) {
        const std::string key = lower_case(given.get<std::string>());
        const auto valid = split(valid_keys, ',');
        if (std::ranges::count(valid, key) == 0)
            refuse(line_, text("unknown key {}; did you mean \"{}\"?", given.dump(), nearest(key, valid)));
        const auto [entry, added] = fields.try_emplace(key, Field{{}, line_});
        if (!added) refuse(line_, text("{} is given twice", given.dump()));
        field_ = &entry->second;
    }

    const Field& word(const Rule& rule, const char* key) {
        const Field* field = find(rule_keys_, key);
        if (field == nullptr) refuse(rule.line, text("the rule has no \"{}\"", key));
        if (!field->value.is_string())
            refuse(field->line, text("{} is {}, but must be a name in quotes", key, field->value.dump()));
        return *field;
    }

    void read_limit(const Rule& rule, std::string_view key, Count& limit) {
        const Field* field = find(rule_keys_, key);
        if (field == nullptr) return;
        if (key.ends_with("bytes") && !rule.operation->sized) {
            refuse(field->line, text("{} cannot be chosen by {}, because its ranks share no message size",
                                     rule.operation->name, key));
        }
        if (!field->value.is_number_unsigned() || field->value.get<Count>() < 0) {
            refuse(field->line,
                   text("{} is {}, but must be a whole number, 0 or more, without quotes", key, field->value.dump()));
        }
        limit = field->value.get<Count>();
    }

    void finish(Rule& rule) {
        const Field& operation = word(rule, "operation");
        const std::string wanted = lower_case(trimmed(operation.value.get<std::string>()));
        std::vector<std::string_view> names;
        for (const AnyCatalog* catalog : AnyCatalog::all()) {
            if (catalog->name == wanted) rule.operation = catalog;
            names.push_back(catalog->name);
        }
        if (rule.operation == nullptr) {
            refuse(operation.line,
                   text("unknown operation {}; did you mean \"{}\"?", operation.value.dump(), nearest(wanted, names)));
        }
        const Field& algorithm = word(rule, "algorithm");
        rule.algorithm = rule.operation->find(algorithm.value.get<std::string>());
        if (rule.algorithm == nullptr) {
            refuse(algorithm.line, text("{} has no algorithm {}; it has {}", wanted, algorithm.value.dump(),
                                        rule.operation->algorithm_names()));
        }
        read_limit(rule, "min_ranks", rule.min_ranks);
        read_limit(rule, "max_ranks", rule.max_ranks);
        read_limit(rule, "min_bytes", rule.min_bytes);
        read_limit(rule, "max_bytes", rule.max_bytes);
        if (rule.min_ranks > rule.max_ranks || rule.min_bytes > rule.max_bytes)
            refuse(rule.line, "the rule's minimum is above its maximum");
    }

    std::string_view path_;
    int line_ = 1;
    Fields file_keys_;
    Fields rule_keys_;
    Field* field_ = nullptr;  ///< The one whose key came last.
    std::vector<Rule> rules_;
};

}  // namespace

std::vector<Rule> parse_rules(std::string_view content, std::string_view path) {
    return RulesReader(path).read(content);
}

std::vector<Rule> read_rules(const std::string& path) {
    const std::optional<std::string> content = read_file(path);
    if (!content) fail_system(text("read the rules file {}", path), Err::arg);
    return parse_rules(*content, path);
}

}  // namespace chorus
