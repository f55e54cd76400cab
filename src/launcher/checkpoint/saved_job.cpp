#include "launcher/checkpoint/saved_job.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "base/encoding.hpp"
#include "base/printable.hpp"
#include "launcher/batch/allocation.hpp"
#include "launcher/checkpoint/folder.hpp"
#include "launcher/common/words.hpp"
#include "launcher/placement/mapping.hpp"
#include "launcher/placement/slots.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"

namespace chorus::launcher {
namespace {

/// The restored ranks share their memory's layout with the mpiexec of their own release.
void become_mpiexec_of(const std::string& checkpoint, Words arguments) {
    const std::string kept = checkpoint + "/mpiexec";
    if (content_of(kept) == content_of("/proc/self/exe")) return;
    arguments.insert(arguments.begin(), kept);
    execv(kept.c_str(), pointers_to(arguments).data());
    fail_system(text("run {}", kept));
}

/// The ranks of a host stay together. They go to the hosts that are given or allocated, in order, or else to their own.
void place_as_before(Options& options, const SavedJob& saved) {
    Section& section = options.sections.front();
    HostList given = section.hosts.empty() ? options.hosts : section.hosts;
    if (given.empty()) {
        for (const Allocation::Node& node : read_allocation().nodes) given.push_back(node.host);
    }
    given = merged(given, 1);
    if (!given.empty() && given.size() < saved.hosts.size())
        fail(Err::arg, "the job ran on {} hosts and needs as many, but has {}", saved.hosts.size(), given.size());
    if (section.ranks && *section.ranks != std::ssize(saved.spec.placements))
        fail(Err::arg, "the job has {} ranks, and a restart cannot change that", saved.spec.placements.size());
    const Mapping asked = options.mapping;
    options.mapping = {.show_slots = asked.show_slots, .show_ranks = asked.show_ranks, .show_only = asked.show_only};
    for (const Placement placement : saved.spec.placements) {
        options.mapping.host_of_rank.push_back(!given.empty()           ? given[placement.host].name
                                               : saved.hosts.size() > 1 ? saved.hosts[placement.host]
                                                                        : "localhost");
    }
    section.ranks = static_cast<int>(saved.spec.placements.size());
}

/// What the command line or the environment says now comes first.
void take_defaults(Options& options, const SavedJob& saved) {
    const auto unless_given = []<class T>(T& option, const T& earlier) { option = option == T{} ? earlier : option; };
    if (options.launcher.empty()) std::tie(options.launcher, options.ssh) = std::tie(saved.launcher, saved.ssh);
    unless_given(options.ssh_arguments, saved.ssh_arguments);
    unless_given(options.output, saved.output);
    unless_given(options.list_exit_codes, saved.list_exit_codes);
    unless_given(options.deaths_fail_job, saved.deaths_fail_job);
    unless_given(options.checkpoints.interval, saved.checkpoints.interval);
    unless_given(options.checkpoints.signal, saved.checkpoints.signal);
    unless_given(options.checkpoints.folder, options.restart.folder);
    options.output.appends = true;
    for (const std::string& assignment : saved.parameters) {
        const std::size_t equals = assignment.find('=');
        setenv(assignment.substr(0, equals).c_str(), assignment.substr(equals + 1).c_str(), 0);
    }
}

}  // namespace

SavedJob SavedJob::of(const Options& options, const JobMap& map) {
    SavedJob saved{.spec = map.spec,
                   .directory = current_directory(),
                   .launcher = options.launcher,
                   .ssh = options.ssh,
                   .ssh_arguments = options.ssh_arguments,
                   .output = options.output,
                   .list_exit_codes = options.list_exit_codes,
                   .deaths_fail_job = options.deaths_fail_job,
                   .checkpoints = options.checkpoints};
    for (const Destination& host : map.hosts) saved.hosts.push_back(host.name);
    for (const Parameter& known : chorus::parameters()) {
        if (const std::string_view value = value_of_variable(known.variable().c_str()); !value.empty())
            saved.parameters.push_back(text("{}={}", known.variable(), value));
    }
    return saved;
}

std::string SavedJob::details() const {
    const std::time_t moment = std::time(nullptr);
    std::tm parts{};
    std::array<char, 32> date{};
    static_cast<void>(std::strftime(date.data(), date.size(), "%FT%TZ", gmtime_r(&moment, &parts)));
    return text("release: {}\nsaved: {}\ncommand: {}\nranks: {}\nhosts: {}\n", CHORUS_VERSION, date.data(),
                printable(command_line_of(spec)), spec.placements.size(),
                join(std::vector<std::string_view>(hosts.begin(), hosts.end()), " "));
}

JobMap map_restarted_job(Options& options, const Words& arguments) {
    Restart& restart = options.restart;
    if (options.check || !options.profile.empty() || !options.trace.empty() || options.debugged_rank >= 0)
        fail(Err::arg, "--check, --profile, --trace and --gdb cannot begin at a restart");
    restart.checkpoint = checkpoint_to_restart(restart.folder);
    become_mpiexec_of(restart.checkpoint, arguments);
    auto saved = decoded<SavedJob>(content_of(restart.checkpoint + "/job"));
    restart.questions = saved.questions;
    take_defaults(options, saved);
    place_as_before(options, saved);
    apply_parameters(options);

    JobMap map = map_job(options);
    if (map.hosts.size() != saved.hosts.size())
        fail(Err::arg, "the job needs {} hosts, but several of those named are this one", saved.hosts.size());
    if (!options.binding.is_default()) saved.spec.binding = map.spec.binding;
    saved.spec.kill_delay = map.spec.kill_delay;
    saved.spec.link_timeout = map.spec.link_timeout;
    saved.spec.checkpoint_signal = map.spec.checkpoint_signal;
    saved.spec.awaits_debugger = false;
    saved.spec.restarts = true;
    map.spec = std::move(saved.spec);
    // The names of files for output are relative to that.
    if (options.output.files != OutputStyle().files && chdir(saved.directory.c_str()) != 0)
        fail_system(text("enter {}, where the job writes its output", saved.directory));
    return map;
}

}  // namespace chorus::launcher
