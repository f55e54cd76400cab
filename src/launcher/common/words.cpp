#include "launcher/common/words.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "os/users_file.hpp"

namespace chorus::launcher {
namespace {

Words words_of(std::string_view line) {
    Words words;
    for (bool after_blank = true; const char letter : line) {
        const bool blank = letter == ' ' || letter == '\t';
        if (!blank) {
            if (words.empty() || (after_blank && letter != '=' && !words.back().ends_with('='))) words.emplace_back();
            words.back() += letter;
        }
        after_blank = blank;
    }
    return words;
}

}  // namespace

Words split_words(std::string_view line) {
    Words words;
    bool in_word = false;
    char quote = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
        const char character = line[i];
        if (quote == 0 && (character == ' ' || character == '\t')) {
            in_word = false;
            continue;
        }
        if (!in_word && character == '#') break;
        if (!std::exchange(in_word, true)) words.emplace_back();
        const bool escapes = character == '\\' && i + 1 < line.size() &&
                             (quote == 0 || (quote == '"' && (line[i + 1] == '"' || line[i + 1] == '\\')));
        if (escapes) {
            words.back() += line[++i];
        } else if (quote == 0 ? character == '"' || character == '\'' : character == quote) {
            quote = quote == 0 ? character : '\0';
        } else {
            words.back() += character;
        }
    }
    if (quote != 0) fail(Err::arg, "the quote {} is not closed in: {}", quote, line);
    return words;
}

std::string quoted_for_shell(std::string_view word) { return text("'{}'", join(split(word, '\''), "'\\''")); }

std::string command_line_of(const JobSpec& spec) {
    std::vector<std::string_view> words;
    for (const Program& program : spec.programs) {
        if (!words.empty()) words.emplace_back(":");
        words.insert(words.end(), program.command.begin(), program.command.end());
    }
    return join(words, " ");
}

void read_settings_lines(std::string_view content, std::string_view file_name,
                         const std::function<void(const Words&)>& read) {
    for (int number = 0; const std::string_view line : lines_of(content, file_name)) {
        ++number;
        try {
            if (const Words words = words_of(line.substr(0, line.find('#'))); !words.empty()) read(words);
        } catch (const Error& error) {
            fail(Err::arg, "{}, line {}: {}\n  {}", file_name, number, error.what(), line);
        }
    }
}

int parse_count(std::string_view digits, std::string_view what, int least) {
    const auto count = parse_integer(digits);
    if (!count || *count < least || *count > most_ranks) {
        fail(Err::arg, "{} is '{}', but it must be a whole number from {} to {}", what, digits, least, most_ranks);
    }
    return static_cast<int>(*count);
}

}  // namespace chorus::launcher
