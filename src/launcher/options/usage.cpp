// The page of --help, from which the manual page and the completion are made too.
#include "base/text.hpp"
#include "launcher/options/flags.hpp"

namespace chorus::launcher {
namespace {

std::string entry(const auto& row, std::string_view help) {
    const std::string form = join(split(row.names, ' '), ", ") + (row.value.empty() ? "" : text(" {}", row.value));
    constexpr std::size_t column = 34;
    return text("  {:{}}{}{}\n", form, column, form.size() < column ? "" : text("\n  {:{}}", "", column), help);
}

}  // namespace

std::string filled_in(std::string_view form, std::string_view value) {
    const std::size_t gap = form.find("{}");
    return gap == std::string_view::npos ? std::string(form) : std::string(form).replace(gap, 2, value);
}

std::string usage() {
    std::string page = "usage: mpiexec [flags] program [arguments] [: [flags] program [arguments]]...\n\n";
    for (const Flag& flag : flags()) page += entry(flag, flag.help);
    page += "\nOther launchers' ways to say these:\n";
    for (const Synonym& synonym : synonyms()) page += entry(synonym, filled_in(synonym.meaning, synonym.value));
    page += "\nAccepted, with nothing to do:\n";
    for (const IdleFlag& idle : idle_flags()) page += entry(idle, idle.help);
    return page;
}

}  // namespace chorus::launcher
