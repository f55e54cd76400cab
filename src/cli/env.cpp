// `chorus env`: mpiexec's redirection, for programs that something else starts.
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "launcher/common/words.hpp"
#include "launcher/drop_in/redirection.hpp"

namespace chorus::cli {

void env(Words words) {
    if (words.size() > 1) fail(Err::arg, "env takes one program at most, without its arguments");
    const launcher::Environment environment;
    std::optional<std::string> file = "";
    if (!words.empty()) file = launcher::find_program({.command = {std::string(words[0])}}, environment);
    if (!file) fail(Err::arg, "there is no program {}", words[0]);
    for (const std::string_view assignment : launcher::redirection_for(*file, environment)) {
        const std::size_t value = assignment.find('=') + 1;
        print(text("export {}{}\n", assignment.substr(0, value), launcher::quoted_for_shell(assignment.substr(value))));
    }
}

}  // namespace chorus::cli
