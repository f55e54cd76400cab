#include "tools/check/report/suppressions_file.hpp"

#include <cctype>
#include <cstdlib>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "launcher/common/words.hpp"
#include "tools/check/suppression.hpp"

namespace chorus::launcher {
namespace {

constexpr std::string_view format_version = "1";

/// The kernel allows a variable of the environment 128 KiB.
constexpr std::size_t most_kib_of_entries = 120;

bool is_control(unsigned char character) { return std::iscntrl(character) != 0; }

std::string checked_condition(std::string_view word) {
    const std::size_t equals = word.find('=');
    const std::string key = lower_case(word.substr(0, equals));
    if (equals == std::string_view::npos || std::ranges::count(Suppression::keys, key) == 0) {
        fail(Err::arg, "'{}' is no condition; write KEY=PATTERN without spaces, where KEY is one of: {}",
             printable(word), join(Suppression::keys, ", "));
    }
    std::string_view pattern = word.substr(equals + 1);
    if (pattern.starts_with("./")) pattern.remove_prefix(2);
    if (key == "source" && pattern.find(':') != std::string_view::npos && parse_integer(split(pattern, ':').back()))
        fail(Err::arg, "source= takes a file without a line, since lines move; add function= to narrow it");
    if (pattern.empty()) fail(Err::arg, "{}= has no pattern after it", key);
    if (std::ranges::any_of(pattern, is_control)) fail(Err::arg, "the pattern of {}= has a control character", key);
    return text("{}={}", key, pattern);
}

/// As it goes into the variable. Empty if the line has no entry.
std::string entry_in(std::string_view line) {
    const Words words = split_words(line);
    if (words.empty()) return "";
    std::string entry = lower_case(words[0]);
    if (entry.starts_with("version")) {
        // Settings files have an equals sign here, and people will write one.
        for (const std::string& word : std::span(words).subspan(1)) entry += word;
        std::erase(entry, '=');
        if (entry == text("version{}", format_version)) return "";
        fail(Err::arg, "this release reads only 'version {}' of the format", format_version);
    }
    if (entry != "*" && std::ranges::count(mistake_names, entry) == 0) {
        fail(Err::arg, "'{}' is no kind of finding; begin an entry with * or one of: {}", printable(words[0]),
             join(mistake_names, ", "));
    }
    for (const std::string& word : std::span(words).subspan(1)) entry += '\t' + checked_condition(word);
    return entry + '\n';
}

/// With a pattern that fits `name`.
std::string condition_for(std::string_view key, std::string_view name) {
    std::string pattern = printable(name) == name ? std::string(name) : "*";
    std::ranges::replace(pattern, '[', '?');
    const bool plain = pattern.find_first_of(" \"'\\") == std::string::npos;
    return text(" {}={}", key, plain ? pattern : quoted_for_shell(pattern));
}

}  // namespace

void load_suppressions(const Words& files) {
    std::string entries;
    for (const std::string& file : files) {
        const std::string content = read_users_file(file, "suppressions file");
        int number = 0;
        for (const std::string_view line : lines_of(content, file)) {
            ++number;
            try {
                entries += entry_in(line);
                if (entries.size() > most_kib_of_entries * KiB)
                    fail(Err::arg, "the entries so far are more than {} KiB, which is the limit", most_kib_of_entries);
            } catch (const Error& error) {
                fail(Err::arg, "{}, line {}: {}\n  {}", file, number, error.what(), printable(line.substr(0, 200)));
            }
        }
    }
    setenv(suppressions_variable, entries.c_str(), 1);
}

std::string suppression_for(Mistake mistake, const CallSite& site) {
    std::string entry = std::string(name_of(mistake)) + condition_for("call", site.call);
    const SourceFrames frames = frames_of(site.stack);
    if (frames.empty()) return entry;
    const SourceFrame& frame = frames[0];
    const std::string_view module = file_name_in(frame.module);
    const std::size_t version = module.find(".so.");
    if (!frame.function.empty()) entry += condition_for("function", frame.function);
    if (frame.file == frame.module && !module.empty()) {
        entry += condition_for("source", module);  // It is a script.
    } else if (version != std::string_view::npos) {
        entry += condition_for("library", module.substr(0, version + 3));
    } else if (module.ends_with(".so") || (frame.function.empty() && !module.empty())) {
        entry += condition_for("library", module);
    }
    return entry;
}

}  // namespace chorus::launcher
