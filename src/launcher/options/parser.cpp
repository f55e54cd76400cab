#include "launcher/options/parser.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/common/words.hpp"
#include "launcher/options/flags.hpp"
#include "os/system.hpp"

namespace chorus::launcher {
namespace {

std::string_view undashed(std::string_view name) { return name.substr(name.starts_with("--") ? 2 : 1); }

/// Without `split`, which would take most of the time for a configuration file with many flags.
bool has_name(std::string_view names, std::string_view given) {
    for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
        end = std::min(names.find(' ', start), names.size());
        if (undashed(names.substr(start, end - start)) == undashed(given)) return true;
    }
    return false;
}

[[noreturn]] void refuse_unknown(std::string_view given) {
    std::vector<std::string_view> known;
    const auto add_names = [&](const auto& table) {
        for (const auto& row : table) std::ranges::copy(split(row.names, ' '), std::back_inserter(known));
    };
    add_names(flags());
    add_names(synonyms());
    add_names(idle_flags());
    const std::string suggestion = suggestion_for(given, known);
    fail(Err::arg, "{} is not a flag{} See mpiexec --help", given, suggestion.empty() ? "." : suggestion);
}

void apply(Parser& parser, const Flag& flag) {
    const std::string_view name = flag.names.substr(0, flag.names.find(' '));
    const std::string value = parser.rest.empty() || flag.value.empty() ? "" : parser.rest.front();
    const auto [earlier, is_new] = parser.used.try_emplace(name, value);
    // Other launchers place each program by its own flags.
    const bool places = has_name("--map-by --bind-to --rank-by -ppn --cpu-set --cpu-bind --cpus-per-proc", name);
    const bool is_before_later_program = !parser.options.sections.empty() && !parser.has_all_programs;
    if (places && is_before_later_program && (is_new || earlier->second != value))
        parser.options.remarks.push_back(text("{} {} holds for all the programs", parser.flag, value));
    flag.apply(parser);
}

void apply(Parser& parser, const Synonym& synonym) {
    parser.put_back(synonym.meaning, synonym.value.empty() ? "" : parser.take());
}

void apply(Parser& parser, const IdleFlag& idle) {
    if (!idle.value.empty()) parser.take();
    if (!idle.remark.empty()) parser.options.remarks.push_back(text("{} has no effect: {}", parser.flag, idle.remark));
}

void apply(Parser& parser, const RefusedFlag& refused) {
    const bool harmless =
        !parser.rest.empty() && std::ranges::count(split(refused.harmless, ' '), lower_case(parser.rest.front())) > 0;
    if (!harmless) fail(Err::arg, "{} is not supported: {}", parser.flag, refused.advice);
    parser.take();
}

}  // namespace

std::string Parser::take() {
    if (rest.empty()) fail(Err::arg, "{} needs a value; see mpiexec --help", flag);
    std::string word = std::move(rest.front());
    rest.pop_front();
    return word;
}

int Parser::take_count(int least) { return parse_count(take(), flag, least); }

std::string Parser::take_file_name() {
    std::string name = take();
    if (name.empty() || name.starts_with('-'))
        fail(Err::arg, "{} needs the name of a file to write, not '{}'", flag, name);
    return name;
}

std::string Parser::take_assignment() {
    std::string assignment = take();
    if (assignment.find('=') == std::string::npos) assignment += "=" + take();
    if (assignment.starts_with('=')) fail(Err::arg, "{} {} has no name", flag, assignment);
    return assignment;
}

Setting Parser::take_setting() {
    const std::string assignment = take_assignment();
    return {assignment.substr(0, assignment.find('=')), assignment.substr(assignment.find('=') + 1)};
}

std::string Parser::read(const std::string& path, std::string_view what) {
    constexpr int most_files = 1000;
    if (++files_read > most_files)
        fail(Err::arg, "{} includes itself, or more than {} files are named, which is the limit", path, most_files);
    std::string content = read_users_file(path, what);
    bytes_read += content.size();
    if (bytes_read > largest_users_file_in_mib * MiB) {
        fail(Err::arg, "{} includes itself, or the files together are larger than {} MiB, which is the limit", path,
             largest_users_file_in_mib);
    }
    return content;
}

void Parser::put_back(std::string_view form, std::string_view value) {
    Words words;
    for (const std::string_view word : split(form, ' ')) words.push_back(filled_in(word, value));
    rest.insert(rest.begin(), words.begin(), words.end());
}

void Parser::read_flag() {
    const std::string word = take();
    flag = word.substr(0, word.find('='));
    const auto try_table = [&](auto table) {
        const auto row = std::ranges::find_if(table, [&](const auto& one) { return has_name(one.names, flag); });
        if (row == table.end()) return false;
        if (flag != word) {
            if constexpr (requires { row->value; }) {
                if (row->value.empty()) fail(Err::arg, "{} takes no value", flag);
            }
            rest.push_front(word.substr(flag.size() + 1));
        }
        apply(*this, *row);
        return true;
    };
    if (!try_table(flags()) && !try_table(synonyms()) && !try_table(idle_flags()) && !try_table(refused_flags()))
        refuse_unknown(flag);
}

void Parser::ignore(std::string_view part, std::span<const std::string_view> known) {
    options.remarks.push_back(text("'{}' in {} has no effect{}", part, flag, suggestion_for(part, known)));
}

}  // namespace chorus::launcher
