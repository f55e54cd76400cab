// The flags that do something, and the few lines that some of them need.
#include "launcher/options/flags.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/checkpoint/folder.hpp"
#include "launcher/common/signals.hpp"
#include "launcher/common/words.hpp"
#include "launcher/options/output_flags.hpp"
#include "launcher/options/placement_flags.hpp"
#include "launcher/options/variables.hpp"
#include "os/system.hpp"
#include "os/users_file.hpp"
#include "process/parameters.hpp"

namespace chorus::launcher {
namespace {

Nanoseconds parse_time(std::string_view given, std::string_view from, const char* what = "the time limit") {
    Parameter time{what, Parameter::Type::duration, "90 or 10m"};
    time.set(given, from);
    return time.number;
}

void export_variable(Parser& parser, std::string_view name, Words& to) {
    if (name.empty() || name.starts_with('=')) fail(Err::arg, "{} needs a variable's name", parser.flag);
    if (name.find('=') != std::string_view::npos) {
        to.emplace_back(name);
    } else if (const auto value = parser.inherited.get(name)) {
        to.push_back(text("{}={}", name, *value));
    } else if (!name.ends_with('*')) {  // Ranks inherit all that it matches anyway.
        parser.options.remarks.push_back(text("{} names {}, which is not set", parser.flag, name));
    }
}

/// Open MPI gives each program its own, so one before a later program must not reach the earlier ones.
void export_from_here(Parser& parser) {
    const bool is_first = parser.options.sections.empty();
    export_variable(parser, parser.take(), is_first ? parser.options.environment : parser.section.program.environment);
}

void export_list(Parser& parser) {
    const std::string names = parser.take();
    for (const std::string_view name : split(names, ',')) export_variable(parser, name, parser.options.environment);
}

void open_mpi_parameter(Parser& parser) {
    const Setting theirs = parser.take_setting();
    if (const auto ours = translate_open_mpi_parameter(theirs.name, theirs.value)) {
        parser.translated.push_back(*ours);
    } else if (stands_for_flag(theirs.name)) {
        parser.parameters[theirs.name] = theirs.value;
    } else {
        parser.options.remarks.push_back(text("{} {} has no effect in Chorus", parser.flag, theirs.name));
    }
}

void ask_for_memory_kinds(Parser& parser) {
    const std::string kinds = parser.take();
    for (const std::string_view kind : split(kinds, ',')) {
        const std::string_view family = kind.substr(0, kind.find(':'));
        if (family != "mpi" && family != "system" && family != "cuda")
            parser.options.remarks.push_back(text("memory of the kind '{}' is not supported", kind));
    }
    parser.options.settings.push_back({"memory_alloc_kinds", kinds});
}

void append(HostList& to, const HostList& more) { to.insert(to.end(), more.begin(), more.end()); }

/// Puts the file's lines, with colons between them, where the flag stood.
void config_file(Parser& parser) {
    const std::string path = parser.take();
    const std::string content = parser.read(path, "configuration file") + "\n\n";
    Words words;
    std::string whole;
    for (const std::string_view line : lines_of(content, path)) {
        const bool continues = line.ends_with('\\') && !trimmed(line).starts_with('#');
        whole += line.substr(0, line.size() - (continues ? 1 : 0));
        if (continues) continue;
        const Words more = split_words(std::exchange(whole, {}));
        if (!words.empty() && !more.empty() && words.back() != ":" && more.front() != ":") words.emplace_back(":");
        words.insert(words.end(), more.begin(), more.end());
    }
    if (parser.words_after_file == 0 || parser.is_past_file()) parser.words_after_file = parser.rest.size();
    parser.rest.insert(parser.rest.begin(), words.begin(), words.end());
}

void choose_input(Parser& parser) {
    const std::string rank = parser.take();
    if (rank == "all" || rank.find_first_of(",-") != std::string::npos)
        fail(Err::arg, "{} {} is not supported: one rank reads the input; have the others read a file", parser.flag,
             rank);
    parser.options.input_rank = rank == "none" ? -1 : parse_count(rank, parser.flag, 0);
}

void spawned_by(Parser& parser) {
    const auto pid = parse_integer(parser.take());
    if (!pid || *pid < 1 || *pid > INT32_MAX) fail(Err::arg, "{} needs a process's number", parser.flag);
    parser.options.spawned_by = static_cast<pid_t>(*pid);
}

void choose_launcher(Parser& parser) {
    constexpr std::pair<std::string_view, std::string_view> commands[] = {
        {"srun", "slurm"}, {"pbsdsh", "pbs"}, {"blaunch", "lsf"}, {"qrsh", "sge"}};
    std::string& launcher = parser.options.launcher = parser.take();
    for (const auto& [command, system] : commands) launcher = launcher == command ? system : launcher;
    if (launcher == "manual" || launcher == "persist" || launcher == "ll" || launcher == "pdsh")
        fail(Err::arg, "the launcher {} is not supported: give a command that takes a host and a command, as ssh does",
             launcher);
}

void replace_ssh(Parser& parser) {
    parser.options.ssh = parser.take();
    if (parser.options.launcher.empty()) parser.options.launcher = "ssh";
}

void host_ranges(Parser& parser) {
    for (const HostEntry& host : parse_host_ranges(parser.take()))
        parser.options.hosts.push_back({lower_case(host.name)});
}

void universe_size(Parser& parser) {
    const std::string size = lower_case(parser.take());
    parser.options.settings.push_back({"universe_size", size == "system" || size == "infinite" ? "0" : size});
}

void tolerate_faults(Parser& parser, bool on) {
    parser.options.settings.push_back({"fault_tolerance", on ? "1" : "0"});
}

void with_ft(Parser& parser) {
    const std::string kind = lower_case(parser.take());
    const bool on = kind == "ulfm" || kind == "mpi" || kind == "yes";
    if (!on && kind != "no" && kind != "none") fail(Err::arg, "{} takes ulfm or no, not '{}'", parser.flag, kind);
    tolerate_faults(parser, on);
}

void checkpoint_signal(Parser& parser) {
    const std::string given = parser.take();
    for (const int signal : {SIGUSR1, SIGUSR2, SIGALRM, SIGTERM}) {
        const std::string name = sigabbrev_np(signal);
        if (upper_case(given) != name && upper_case(given) != "SIG" + name && parse_integer(given) != signal) continue;
        if (const int earlier = std::exchange(parser.options.checkpoints.signal, signal);
            earlier != 0 && earlier != signal)
            fail(Err::arg, "{} takes one signal, but has been given two", parser.flag);
        return;
    }
    fail(Err::arg, "{} takes USR1, USR2, ALRM or TERM, not '{}'", parser.flag, given);
}

// clang-format off
constexpr Flag flag_table[] = {
    {"-n -np -c", "N", "Start N ranks of this program.", [](Parser& p) { p.section.ranks = p.take_count(); }},
    {"-soft", "A:B:STEP,...", "Start the most ranks in this set that -n allows.", [](Parser& p) { p.section.soft = p.take(); }},
    {"-wdir -wd", "DIR", "Run this program in DIR.", [](Parser& p) { p.section.program.directory = p.take(); }},
    {"-path", "DIR:...", "Look for this program here before PATH.", [](Parser& p) { p.section.program.search_path = p.take(); }},
    {"-arch", "NAME", "Refuse hosts whose `uname -m` is not NAME.", [](Parser& p) { p.section.program.architecture = p.take(); }},
    {"-env", "NAME VALUE", "Set a variable for this program.", [](Parser& p) { p.section.program.environment.push_back(p.take_assignment()); }},
    {"-genv", "NAME VALUE", "Set a variable for all programs.", [](Parser& p) { p.options.environment.push_back(p.take_assignment()); }},
    {"-x", "NAME[=VALUE]", "Set or pass on a variable for all programs; after a colon, for that one.", export_from_here},
    {"-genvlist -envlist", "NAME,...", "Pass on these variables.", export_list},
    {"--set", "NAME=VALUE", "Set a parameter; `chorus info` lists them.", [](Parser& p) { p.options.settings.push_back(p.take_setting()); }},
    {"--mca --gmca --omca --prtemca --pmixmca --gprtemca --gpmixmca", "NAME VALUE", "Set the counterpart of an Open MPI parameter.", open_mpi_parameter},
    {"-initial-errhandler -mpi_initial_errhandler", "NAME", "mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return.", [](Parser& p) { p.options.settings.push_back({"initial_errhandler", p.take()}); }},
    {"-memory-alloc-kinds -mpi_memory_alloc_kinds", "KIND,...", "Ask for kinds of memory; there are always mpi and system.", ask_for_memory_kinds},
    {"-usize", "N", "Set MPI_UNIVERSE_SIZE; it is the number of slots by default.", universe_size},
    {"-configfile -file --app", "FILE", "Read programs and their flags from FILE, one a line.", config_file},

    {"--host -H", "HOST[:SLOTS],...", "Hosts for this program, and later ones that name none.", [](Parser& p) { append(p.section.hosts, parse_host_list(p.take())); }},
    {"-hosts -hostlist", "HOST[:SLOTS],...", "Hosts for all programs.", [](Parser& p) { append(p.options.hosts, parse_host_list(p.take())); }},
    {"-hosts-group", "NAME[A-B],...", "The same, with ranges of numbers.", host_ranges},
    {"--hostfile --machinefile -f -machine --default-hostfile", "FILE", "Read hosts from FILE; after a colon, as --host.", host_file},
    {"-ppn -N --npernode -perhost -grr", "N", "Give every host N slots.", [](Parser& p) { p.options.mapping.ranks_per_host = p.take_count(); }},
    {"--nolocal -skip-launch-node", "", "Run no rank on this host.", [](Parser& p) { p.options.mapping.avoids_own_host = true; }},
    {"--nooversubscribe", "", "Refuse more ranks than slots.", [](Parser& p) { p.options.mapping.may_oversubscribe = false; }},
    {"--oversubscribe", "", "Allow them, as by default.", [](Parser& p) { p.options.mapping.may_oversubscribe = true; }},
    {"--launcher -bootstrap", "COMMAND", "Reach hosts with ssh, slurm, pbs, lsf, sge, flux, fork, or a command like ssh.", choose_launcher},
    {"-launcher-exec -bootstrap-exec", "COMMAND", "Run this in place of ssh.", replace_ssh},
    {"-bootstrap-exec-args", "ARGUMENTS", "Give ssh these too.", [](Parser& p) { p.options.ssh_arguments = p.take(); }},

    {"--bind-to -binding", "LEVEL", "none, hwthread, core, l3cache, numa or socket.", bind_to},
    {"--map-by", "LEVEL[:PE=N]", "Deal ranks round these parts; or slot, node, seq or ppr:N:LEVEL.", map_by},
    {"--rank-by", "LEVEL", "Number the placed ranks round these parts; or slot, node, fill or span.", rank_by},
    {"--cpus-per-proc --cpus-per-rank --depth -d", "N", "Give each rank N cores, as PE=N does.", [](Parser& p) { p.options.binding.units_per_rank = p.take_count(); }},
    {"--use-hwthread-cpus", "", "Count hardware threads instead of cores, in PE=N and in lists.", [](Parser& p) { p.options.binding.unit = Level::hwthread; }},
    {"--cpu-set --cpu-list", "A-B,...", "Use only these cores of each host.", cpu_set},
    {"--cpu-bind", "list:A-B:...", "Give each local rank these CPUs; or mask:HEX:..., depth or a level.", cpu_bind},
    {"--rankfile -rf", "FILE", "Read each rank's host and cores from FILE.", rank_file},
    {"--display", "map|bindings|allocation", "Print the ranks' hosts and CPUs, only the CPUs, or the slots.", display},
    {"--do-not-launch", "", "Print the ranks' hosts, and run nothing.", [](Parser& p) { p.options.mapping.show_only = p.options.mapping.show_ranks = true; }},

    {"-l -prepend-rank --label", "", "Begin lines of output with [RANK].", [](Parser& p) { p.options.output.prefix = "[%r] "; }},
    {"-prepend-pattern", "PATTERN", "Begin them with this: %r is the rank, %h the host, %t the seconds so far.", [](Parser& p) { p.options.output.prefix = p.take(); }},
    {"-outfile-pattern -outfile", "FILE", "Write the ranks' output there instead; %r gives each its own.", [](Parser& p) { p.options.output.files[0] = p.take_file_name(); }},
    {"-errfile-pattern -errfile", "FILE", "The same for their errors.", [](Parser& p) { p.options.output.files[1] = p.take_file_name(); }},
    {"--output-filename --output-directory", "DIR", "Copy them to DIR/1/rank.RANK/stdout and stderr.", output_folder},
    {"--output", "tag|rank|timestamp|merge|dir=|file=", "Tag lines, merge errors into output, or copy both to files; commas combine these.", output_directives},
    {"-print-all-exitcodes", "", "Print every rank's exit status at the end.", [](Parser& p) { p.options.list_exit_codes = true; }},
    {"--stdin -s", "RANK|none", "Who gets standard input; rank 0 by default.", choose_input},

    {"--checkpoint-dir", "DIR", "Save the job there, when one of the next two flags says so.", [](Parser& p) { p.options.checkpoints.folder = absolute(p.take_file_name()); }},
    {"--checkpoint-every", "TIME", "Save it after each such time of running: 30m, 2h.", [](Parser& p) { p.options.checkpoints.interval = parse_time(p.take(), p.flag, "the time between checkpoints"); }},
    {"--checkpoint-signal", "USR1|USR2|ALRM|TERM", "Save it when mpiexec gets this signal; after TERM, stop it too.", checkpoint_signal},
    {"--restart", "DIR", "Continue the job that is saved there, as `chorus restart` does.", [](Parser& p) { p.options.restart.folder = absolute(p.take_file_name()); }},

    {"--timeout", "TIME", "Show the ranks and end the job after this long: 90, 10.5, 500ms, 2h.", [](Parser& p) { p.options.timeout = parse_time(p.take(), p.flag); }},
    {"--on-deadlock", "abort|report|ignore", "What to do about a deadlock; abort by default.", [](Parser& p) { p.options.settings.push_back({"on_deadlock", p.take()}); }},
    {"--with-ft", "ulfm|no", "Let the job go on when ranks die.", with_ft},
    {"-disable-auto-cleanup --enable-recovery", "", "The same, but exit with the first dead rank's status.", [](Parser& p) { tolerate_faults(p, p.options.deaths_fail_job = true); }},
    {"-enable-auto-cleanup --disable-recovery -cleanup", "", "End the job when a rank dies, as by default.", [](Parser& p) { tolerate_faults(p, false); }},
    {"--gdb", "RANK", "Run that rank under gdb.", [](Parser& p) { p.options.debugged_rank = p.take_count(0); }},
    {"--check", "", "Look for mistakes in the program's use of MPI.", [](Parser& p) { p.options.check = true; }},
    {"--suppressions", "FILE", "Check, and silence the findings that the file lists.", [](Parser& p) { p.options.check = true; p.options.suppressions.push_back(p.take()); }},
    {"--gen-suppressions", "", "Check, and print with each finding an entry that silences it.", [](Parser& p) { p.options.check = p.options.gen_suppressions = true; }},
    {"--profile", "FILE.html", "Write a page on where the time in MPI goes.", [](Parser& p) { p.options.profile = p.take_file_name(); }},
    {"--trace", "FILE.json", "Write a timeline of MPI calls, for Perfetto.", [](Parser& p) { p.options.trace = p.take_file_name(); }},
    {"--spawned-by", "PID", "Run the job for that process's MPI_Comm_spawn.", spawned_by},
    {"--version -V", "", "Print the version.", [](Parser& p) { p.options.answer = "mpiexec (Chorus) " CHORUS_VERSION "\n"; }},
    {"--help -h", "", "Print this.", [](Parser& p) { p.options.answer = usage(); }},
};
// clang-format on

}  // namespace

std::span<const Flag> flags() { return flag_table; }

}  // namespace chorus::launcher
