#include "launcher/options/output_flags.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/common/words.hpp"

namespace chorus::launcher {
namespace {

/// A file or folder, with the qualifiers that may follow its name.
struct Target {
    explicit Target(std::string_view given) {
        for (std::size_t colon = 0; (colon = given.rfind(':')) != std::string_view::npos;
             given = given.substr(0, colon)) {
            const std::string qualifier = lower_case(given.substr(colon + 1));
            if (qualifier == "nocopy") {
                copy = false;
            } else if (qualifier == "nojobid") {
                has_job = false;
            } else if (qualifier != "copy" && qualifier != "raw") {
                break;
            }
        }
        if (given.empty()) fail(Err::arg, "the ranks' output needs the name of a file or folder");
        pattern = join(split(given, '%'), "%%");
    }

    std::string pattern;
    bool copy = true;
    bool has_job = true;
};

void write_to_folder(Options& options, std::string_view given) {
    const Target target(given);
    options.output.files.fill(text("{}{}/rank.%R/%s", target.pattern, target.has_job ? "/1" : ""));
    options.output.copy = target.copy;
}

void write_to_files(Options& options, std::string_view given) {
    const Target target(given);
    const std::string stem = text("{}{}.%R", target.pattern, target.has_job ? ".1" : "");
    options.output.files = {stem + ".out", stem + ".err"};
    options.output.copy = target.copy;
}

struct Directive {
    std::string_view names;
    void (*apply)(Options&, std::string_view value);
};

// clang-format off
constexpr Directive directives[] = {
    {"tag tag-fullname", [](Options& o, std::string_view) { o.output.prefix = "[1,%r]<%s>: "; }},
    {"tag-detailed", [](Options& o, std::string_view) { o.output.prefix = "[1,%r][%h]<%s>: "; }},
    {"rank", [](Options& o, std::string_view) { o.output.prefix = "[%r]<%s>: "; }},
    {"timestamp", [](Options& o, std::string_view) { o.output.timestamps = true; }},
    {"merge merge-stderr-to-stdout", [](Options& o, std::string_view) { o.merge_errors = true; }},
    {"dir directory", write_to_folder},
    {"file filename", write_to_files},
    {"raw", [](Options&, std::string_view) {}},
};
// clang-format on

void apply_directive(Parser& parser, std::string_view given) {
    const std::size_t end = std::min(given.find_first_of("=:"), given.size());
    const std::string name = lower_case(given.substr(0, end));
    std::vector<std::string_view> known;
    for (const Directive& directive : directives) {
        std::ranges::copy(split(directive.names, ' '), std::back_inserter(known));
        if (std::ranges::count(known, name) > 0)
            return directive.apply(parser.options, given.substr(std::min(end + 1, given.size())));
    }
    fail(Err::arg, "{} takes tag, rank, timestamp, merge, dir=DIR or file=FILE, not '{}'{}", parser.flag, name,
         suggestion_for(name, known));
}

}  // namespace

void output_directives(Parser& parser) {
    const std::string list = parser.take();
    for (const std::string_view directive : split(list, ',')) apply_directive(parser, directive);
}

void output_folder(Parser& parser) { write_to_folder(parser.options, parser.take_file_name()); }

}  // namespace chorus::launcher
