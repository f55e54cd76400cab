#include "launcher/options/options.hpp"

#include "base/error.hpp"
#include "launcher/options/parser.hpp"
#include "launcher/options/variables.hpp"

namespace chorus::launcher {
namespace {

/// Settles what depends on several flags, which may come in any order.
void reconcile(Options& options) {
    Binding& binding = options.binding;
    if (binding.ordered && binding.cpu_set.ranges.empty())
        fail(Err::arg, "the ranks are to take the CPUs of a list in order, but there is none; add --cpu-list");
    const bool divides = binding.map_by != Level::unset || binding.units_per_rank > 0 || binding.ordered;
    if (!binding.cpu_set.ranges.empty() && binding.bind_to == Level::unset && !divides)
        binding.bind_to = Level::machine;
    if (options.mapping.numbering == Spread::span && binding.rank_by == Level::unset) binding.rank_by = binding.map_by;
    if (options.merge_errors) options.output.files[1].clear();
    const CheckpointOptions& checkpoints = options.checkpoints;
    const bool says_when = checkpoints.interval > 0 || checkpoints.signal != 0;
    if (options.restart.folder.empty() && says_when == checkpoints.folder.empty()) {
        fail(Err::arg, "{}",
             says_when
                 ? "checkpoints need a folder; add --checkpoint-dir"
                 : "--checkpoint-dir needs --checkpoint-every or --checkpoint-signal, to say when; 0 means never");
    }
}

}  // namespace

Options parse_options(const Words& arguments) {
    Parser parser{.rest = {arguments.begin(), arguments.end()}};
    auto& rest = parser.rest;
    const auto read_flags = [&] {
        while (!rest.empty() && rest.front().starts_with('-') && rest.front() != "--" && parser.options.answer.empty())
            parser.read_flag();
    };
    do {
        read_flags();
        if (!rest.empty() && rest.front() == "--") rest.pop_front();
        while (!rest.empty() && rest.front() != ":") {
            // MPI_Comm_spawn puts a backslash before an argument that is a colon, or begins with a backslash.
            const bool escaped = parser.options.spawned_by != 0 && rest.front().starts_with('\\');
            parser.section.program.command.push_back(parser.take().substr(escaped ? 1 : 0));
            // Flags may follow -configfile, and are not arguments of the file's last program.
            if (rest.size() == parser.words_after_file) read_flags();
        }
        if (!parser.options.answer.empty()) return parser.options;
        const bool restarts = !parser.options.restart.folder.empty();
        if (restarts && (!parser.section.program.command.empty() || !rest.empty()))
            fail(Err::arg, "a restart takes no program, because the checkpoint has it");
        if (!restarts && parser.section.program.command.empty())
            fail(Err::arg, "no program to run; see mpiexec --help");
        parser.options.sections.push_back(std::exchange(parser.section, {}));
        if (!rest.empty()) rest.pop_front();
    } while (!rest.empty());
    parser.options.settings.insert(parser.options.settings.begin(), parser.translated.begin(), parser.translated.end());
    parser.has_all_programs = true;
    apply_variables(parser);
    reconcile(parser.options);
    return std::move(parser.options);
}

}  // namespace chorus::launcher
