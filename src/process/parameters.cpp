#include "process/parameters.hpp"

#include <algorithm>
#include <optional>
#include <ranges>

#include "base/basics.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/suggestion.hpp"
#include "os/system.hpp"
#include "process/open_mpi_parameters.hpp"
#include "process/process.hpp"
#include "process/settings.hpp"

namespace chorus {
namespace {

constexpr std::string_view variable_prefix = "CHORUS_";
constexpr std::size_t most_warnings = 10;

struct Word {
    std::string_view spelling;
    std::int64_t value;
};

constexpr Word truth_values[] = {{"1", 1}, {"true", 1},  {"yes", 1}, {"on", 1},
                                 {"0", 0}, {"false", 0}, {"no", 0},  {"off", 0}};
constexpr Word byte_units[] = {{"", 1},         {"b", 1},         {"k", KiB},       {"kb", KiB},
                               {"kib", KiB},    {"m", MiB},       {"mb", MiB},      {"mib", MiB},
                               {"g", KiB* MiB}, {"gb", KiB* MiB}, {"gib", KiB* MiB}};
constexpr Word time_units[] = {{"", second},  {"ns", 1},          {"us", microsecond}, {"ms", millisecond},
                               {"s", second}, {"m", 60 * second}, {"h", 3600 * second}};

std::optional<std::int64_t> look_up(std::string_view spelling, std::span<const Word> words) {
    const auto found = std::ranges::find(words, spelling, &Word::spelling);
    return found != words.end() ? std::optional(found->value) : std::nullopt;
}

/// Takes the digits from the front of `rest`.
std::string_view take_digits(std::string_view& rest) {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    rest.remove_prefix(digits.size());
    return digits;
}

/// Such as "10", "10.5 s" or ".5MiB". A fraction is rounded, but never to 0, which often means "never".
std::optional<std::int64_t> parse_quantity(std::string_view given, std::span<const Word> units) {
    const std::string_view whole = take_digits(given);
    if (given.starts_with('.')) given.remove_prefix(1);
    const std::string_view decimals = take_digits(given);
    const auto amount = whole.empty() && !decimals.empty() ? 0 : parse_integer(whole);
    const auto unit = look_up(trimmed(given), units);
    if (!amount || !unit) return std::nullopt;
    // Bytes have no fractions. Scripts write "4096.0", but whoever writes "64.000" may well mean 64000.
    if (*unit == 1 && !decimals.empty() && decimals != "0") return std::nullopt;

    double fraction = 0;
    for (const char digit : std::views::reverse(decimals)) fraction = (fraction + (digit - '0')) / 10;
    const auto halves = static_cast<std::int64_t>(2 * fraction * static_cast<double>(*unit));
    const std::int64_t part = fraction > 0 ? std::max<std::int64_t>((halves + 1) / 2, 1) : 0;
    std::int64_t total = 0;
    if (__builtin_mul_overflow(*amount, *unit, &total) || __builtin_add_overflow(total, part, &total))
        return std::nullopt;
    return total;
}

/// The name in the table for a name in any case, with or without CHORUS_.
std::string key_for(std::string_view name) {
    const std::string key = lower_case(name);
    return key.starts_with(lower_case(variable_prefix)) ? key.substr(variable_prefix.size()) : key;
}

Parameter* find_parameter(std::string_view name) {
    const auto found = std::ranges::find(parameters(), key_for(name), &Parameter::name);
    return found != parameters().end() ? &*found : nullptr;
}

std::string no_such_parameter(std::string_view name) {
    std::vector<std::string_view> names;
    for (const Parameter& row : parameters()) names.emplace_back(row.name);
    const std::string key = key_for(name);
    if (suggestion_for(key, names).empty()) return text("{} is not a parameter; `chorus info` lists them", name);
    const Parameter& likely = parameter(nearest(key, names));
    return text("{} is not a parameter; did you mean {}?", name,
                name.starts_with(variable_prefix) ? likely.variable() : likely.name);
}

}  // namespace

std::string Parameter::variable() const { return std::string(variable_prefix) + upper_case(name); }

void Parameter::set(std::string_view wanted, std::string_view from) {
    std::string word = lower_case(trimmed(wanted));
    if (type == Type::choices) std::erase(word, ' ');
    const auto refuse = [&](const std::string& why) {
        fail(Err::arg, "{} is '{}' (from {}), but {}", name, wanted, from, why);
    };
    const auto take_number = [&](std::optional<std::int64_t> parsed, const char* form) {
        if (!parsed) refuse(text("it must be {}, such as {}", form, default_value));
        const std::int64_t given = parsed.value_or(0);
        const std::int64_t valid = std::clamp(given, least, most);
        if (given != valid) {
            refuse(type == Type::duration
                       ? text("the nearest valid value is {:g}s", static_cast<double>(valid) / second)
                       : text("the nearest valid value is {}", valid));
        }
        number = given;
    };
    const auto check_option = [&](std::string_view option) {
        const auto valid = split(options, ',');
        if (std::ranges::count(valid, option) > 0) return;
        refuse(text("the choices are {}; did you mean {}?", join(valid, ", "), nearest(option, valid)));
    };
    switch (type) {
        case Type::flag: take_number(look_up(word, truth_values), "0 or 1"); break;
        case Type::integer: take_number(parse_integer(word), "a whole number"); break;
        case Type::bytes: take_number(parse_quantity(word, byte_units), "a size in B, KiB, MiB or GiB"); break;
        case Type::duration: take_number(parse_quantity(word, time_units), "a time in ns, us, ms, s, m or h"); break;
        case Type::choice: check_option(word); break;
        case Type::choices: std::ranges::for_each(split(word, ','), check_option); break;
        case Type::text: break;
    }
    value = type == Type::choice || type == Type::choices ? word : std::string(wanted);
    origin = from;
}

struct ParameterTable {
    ParameterTable() {
        for (Parameter& row : rows) row.set(row.default_value, "default");
    }

    std::vector<Parameter> rows = make_parameter_table();
    std::vector<std::pair<Parameter*, std::string>> from_files;  ///< With the origins that they were given.
};

namespace {

/// These are needed before any file is read, or by the wrappers, which are shell scripts.
bool is_only_a_variable(const Parameter& row) {
    return row.name == "settings" || row.name == "cc" || row.name == "cxx" || row.name == "fc";
}

/// An agent reads its own host's files before it has mpiexec's.
void forget_settings() {
    for (const auto& [row, origin] : std::exchange(process.parameters->from_files, {})) {
        if (row->origin == origin) row->set(row->default_value, "default");
    }
}

/// To the parameters that nothing else has set. The rest are checked all the same.
void apply_settings(std::vector<std::string>& warnings) {
    const std::vector<FileSetting> settings = read_settings();
    std::vector<const Parameter*> decided;
    for (const auto& [name, value, origin] : std::views::reverse(settings)) {
        Parameter* row = find_parameter(name);
        if (row == nullptr || is_only_a_variable(*row)) {
            if (warnings.size() >= most_warnings) continue;
            warnings.push_back(text(
                "{}: {}", origin,
                row == nullptr ? no_such_parameter(name) : text("{} can be set only by {}", name, row->variable())));
            continue;
        }
        if (!value.empty()) Parameter(*row).set(value, origin);
        if (std::ranges::count(decided, row) > 0) continue;
        decided.push_back(row);
        // An empty value brings back the default, over an earlier file's choice.
        if (value.empty() || row->origin != "default") continue;
        row->set(value, origin);
        process.parameters->from_files.emplace_back(row, origin);
    }
}

}  // namespace

std::span<Parameter> parameters() { return process.parameters->rows; }

Parameter& parameter(std::string_view name) {
    Parameter* found = find_parameter(name);
    if (found == nullptr) fail(Err::arg, "{}", no_such_parameter(name));
    return *found;
}

std::vector<std::string> read_parameters_from_environment() {
    const auto set_by_launcher = split(value_of_variable(set_by_launcher_variable), ',');
    std::vector<std::string> warnings;
    std::size_t unknown = 0;
    forget_settings();
    for (const std::string_view assignment : own_environment()) {
        const std::string_view name = assignment.substr(0, assignment.find('='));
        const std::string_view value = assignment.substr(std::min(name.size() + 1, assignment.size()));
        if (value.empty() || name.starts_with(launcher_variable_prefix)) continue;
        if (name.starts_with(open_mpi_variable_prefix)) {
            const auto ours = translate_open_mpi_parameter(name.substr(open_mpi_variable_prefix.size()), value);
            if (ours && parameter(ours->name).origin == "default") parameter(ours->name).set(ours->value, name);
        } else if (name.starts_with(variable_prefix)) {
            Parameter* known = find_parameter(name);
            if (known == nullptr && ++unknown <= most_warnings) warnings.push_back(no_such_parameter(name));
            if (known == nullptr || known->origin == tool_origin) continue;
            known->set(value, std::ranges::count(set_by_launcher, known->name) > 0 ? "mpiexec --set" : name);
        }
    }
    if (unknown > most_warnings)
        warnings.push_back(text("{} more {} variables are not parameters", unknown - most_warnings, variable_prefix));
    apply_settings(warnings);
    return warnings;
}

}  // namespace chorus
