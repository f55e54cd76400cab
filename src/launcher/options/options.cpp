#include "launcher/options/options.hpp"

#include <algorithm>
#include <deque>

#include "base/error.hpp"
#include "launcher/common/words.hpp"
#include "launcher/processes/environment.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"

namespace chorus::launcher {
namespace {

/// The command line, part of the way through.
struct Parser {
    Options options;
    Section section;
    std::deque<std::string> rest;
    std::string flag;  ///< As the user spelt it.
    Environment inherited;
    int files_read = 0;
    std::size_t bytes_read = 0;

    /// The limits are for all files together, since one may include others.
    std::string read(const std::string& path, std::string_view what) {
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

    std::string take() {
        if (rest.empty()) fail(Err::arg, "{} needs a value; see mpiexec --help", flag);
        std::string word = std::move(rest.front());
        rest.pop_front();
        return word;
    }

    int take_count(int least = 1) { return parse_count(take(), flag, least); }

    std::string take_file_name() {
        std::string name = take();
        if (name.empty() || name.starts_with('-'))
            fail(Err::arg, "{} needs the name of a file to write, not '{}'", flag, name);
        return name;
    }

    /// NAME=value, or NAME and then value.
    std::string take_assignment() {
        std::string assignment = take();
        if (assignment.find('=') == std::string::npos) assignment += "=" + take();
        if (assignment.starts_with('=')) fail(Err::arg, "{} {} has no name", flag, assignment);
        return assignment;
    }

    Setting take_setting() {
        const std::string assignment = take_assignment();
        return {assignment.substr(0, assignment.find('=')), assignment.substr(assignment.find('=') + 1)};
    }
};

Nanoseconds parse_time(std::string_view given, std::string_view from) {
    Parameter time{"the time limit", Parameter::Type::duration, "90 or 10m"};
    time.set(given, from);
    return time.number;
}

Level parse_level(std::string_view word, std::string_view flag) {
    using enum Level;
    constexpr std::string_view names[] = {"none", "hwthread", "core",    "l1cache", "l2cache", "l3cache",
                                          "numa", "socket",   "package", "slot",    "node",    "board"};
    constexpr Level levels[] = {machine, hwthread, core,    core,  core,  l3cache,
                                numa,    package,  package, unset, unset, unset};
    const auto* found = std::ranges::find(names, word);
    if (found == std::end(names))
        fail(Err::arg, "{} does not know '{}'; did you mean {}?", flag, word, nearest(word, names));
    return levels[found - names];
}

/// Reads what follows the level in --bind-to and --map-by, such as "PE=4" or Hydra's bare "4".
void read_modifiers(Parser& parser, std::span<const std::string_view> modifiers) {
    for (const std::string_view modifier : modifiers) {
        if (modifier.starts_with("pe=") || parse_integer(modifier)) {
            parser.options.binding.cores_per_rank = parse_count(modifier.substr(modifier.find('=') + 1), "PE");
        } else if (modifier != "oversubscribe" && modifier != "overload-allowed" && modifier != "if-supported") {
            parser.options.remarks.push_back(text("'{}' in {} has no effect", modifier, parser.flag));
        }
    }
}

void bind_to(Parser& parser) {
    const std::string value = lower_case(parser.take()) + ":";
    const auto parts = split(value, ':');
    const Level level = parse_level(parts.front(), parser.flag);
    parser.options.binding.bind_to = level == Level::unset ? Level::machine : level;
    read_modifiers(parser, std::span(parts).subspan(1, parts.size() - 2));
}

void map_by(Parser& parser) {
    std::string value = lower_case(parser.take()) + ":";
    std::ranges::replace(value, ',', ':');
    const auto parts = split(value, ':');
    std::span<const std::string_view> modifiers = std::span(parts).subspan(1, parts.size() - 2);
    if (parts.front() == "ppr") {
        if (modifiers.size() < 2 || modifiers[1] != "node") {
            fail(Err::arg, "{} takes ppr only as ppr:N:node; combine -ppn with --map-by socket, say", parser.flag);
        }
        parser.options.ranks_per_host = parse_count(modifiers[0], "ppr");
        modifiers = modifiers.subspan(2);
    } else if (!parts.front().empty()) {
        const Level level = parse_level(parts.front(), parser.flag);
        parser.options.binding.map_by = level == Level::machine ? Level::unset : level;
        parser.options.round_robin = parts.front() == "node";
    }
    read_modifiers(parser, modifiers);
}

void export_variable(Parser& parser, std::string_view name, Words& to) {
    if (name.empty() || name.starts_with('=')) fail(Err::arg, "{} needs a variable's name", parser.flag);
    if (name.find('=') != std::string_view::npos) {
        to.emplace_back(name);
    } else if (const auto value = parser.inherited.get(name)) {
        to.push_back(text("{}={}", name, *value));
    } else {
        parser.options.remarks.push_back(text("{} names {}, which is not set", parser.flag, name));
    }
}

void export_list(Parser& parser) {
    const std::string names = parser.take();
    for (const std::string_view name : split(names, ',')) export_variable(parser, name, parser.options.environment);
}

void open_mpi_parameter(Parser& parser) {
    const Setting theirs = parser.take_setting();
    if (const auto ours = translate_open_mpi_parameter(theirs.name, theirs.value)) {
        parser.options.settings.push_back(*ours);
    } else if (theirs.name == "plm_rsh_agent" || theirs.name == "plm_ssh_agent") {
        parser.options.launcher = theirs.value;
    } else {
        parser.options.remarks.push_back(text("{} {} has no effect in Chorus", parser.flag, theirs.name));
    }
}

void ask_for_memory_kinds(Parser& parser) {
    const std::string kinds = parser.take();
    for (const std::string_view kind : split(kinds, ',')) {
        const std::string_view family = kind.substr(0, kind.find(':'));
        if (family != "mpi" && family != "system")
            parser.options.remarks.push_back(text("memory of the kind '{}' is not supported", kind));
    }
    parser.options.settings.push_back({"memory_alloc_kinds", kinds});
}

void append(HostList& to, const HostList& more) { to.insert(to.end(), more.begin(), more.end()); }

void host_file(Parser& parser) {
    const std::string path = parser.take();
    append(parser.options.hosts, parse_host_file(parser.read(path, "host file"), path));
}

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
        if (!words.empty() && !more.empty()) words.emplace_back(":");
        words.insert(words.end(), more.begin(), more.end());
    }
    parser.rest.insert(parser.rest.begin(), words.begin(), words.end());
}

void choose_input(Parser& parser) {
    const std::string rank = parser.take();
    parser.options.input_rank = rank == "none" ? -1 : parse_count(rank, parser.flag, 0);
}

void spawned_by(Parser& parser) {
    const auto pid = parse_integer(parser.take());
    if (!pid || *pid < 1 || *pid > INT32_MAX) fail(Err::arg, "{} needs a process's number", parser.flag);
    parser.options.spawned_by = static_cast<pid_t>(*pid);
}

std::string usage();

struct Flag {
    std::string_view names;  ///< Each may be written with one dash or two.
    std::string_view value;
    std::string_view help;
    void (*apply)(Parser&);
};

// clang-format off
constexpr Flag flags[] = {
    {"-n -np -c", "N", "Start N ranks of this program.", [](Parser& p) { p.section.ranks = p.take_count(); }},
    {"-soft", "A:B:STEP,...", "Start the most ranks in this set that -n allows.", [](Parser& p) { p.section.soft = p.take(); }},
    {"-wdir -wd", "DIR", "Run this program in DIR.", [](Parser& p) { p.section.program.directory = p.take(); }},
    {"-path", "DIR:...", "Look for this program here before PATH.", [](Parser& p) { p.section.program.search_path = p.take(); }},
    {"-arch", "NAME", "Refuse hosts whose `uname -m` is not NAME.", [](Parser& p) { p.section.program.architecture = p.take(); }},
    {"-env", "NAME VALUE", "Set a variable for this program.", [](Parser& p) { p.section.program.environment.push_back(p.take_assignment()); }},
    {"-genv", "NAME VALUE", "Set a variable for all programs.", [](Parser& p) { p.options.environment.push_back(p.take_assignment()); }},
    {"-x", "NAME[=VALUE]", "Set or pass on a variable for all programs.", [](Parser& p) { export_variable(p, p.take(), p.options.environment); }},
    {"-genvlist -envlist", "NAME,...", "Pass on these variables.", export_list},
    {"--set", "NAME=VALUE", "Set a parameter; `chorus info` lists them.", [](Parser& p) { p.options.settings.push_back(p.take_setting()); }},
    {"--mca --gmca --omca --prtemca --pmixmca", "NAME VALUE", "Set the counterpart of an Open MPI parameter.", open_mpi_parameter},
    {"-initial-errhandler -mpi_initial_errhandler", "NAME", "mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return.", [](Parser& p) { p.options.settings.push_back({"initial_errhandler", p.take()}); }},
    {"-memory-alloc-kinds -mpi_memory_alloc_kinds", "KIND,...", "Ask for kinds of memory; there are always mpi and system.", ask_for_memory_kinds},
    {"-configfile -file --app", "FILE", "Read programs and their flags from FILE, one a line.", config_file},
    {"--host -H", "HOST[:SLOTS],...", "Hosts for this program, and later ones that name none.", [](Parser& p) { append(p.section.hosts, parse_host_list(p.take())); }},
    {"-hosts", "HOST[:SLOTS],...", "Hosts for all programs.", [](Parser& p) { append(p.options.hosts, parse_host_list(p.take())); }},
    {"--hostfile --machinefile -f", "FILE", "Read hosts from FILE.", host_file},
    {"-ppn -N --npernode -perhost", "N", "Give every host N slots.", [](Parser& p) { p.options.ranks_per_host = p.take_count(); }},
    {"--pernode", "", "The same as -ppn 1.", [](Parser& p) { p.options.ranks_per_host = 1; }},
    {"--launcher -launcher-exec -bootstrap", "COMMAND", "Reach hosts with ssh, slurm, pbs, lsf, sge, flux, fork, or a command like ssh.", [](Parser& p) { p.options.launcher = p.take(); }},
    {"--bind-to", "LEVEL", "none, hwthread, core, l3cache, numa or socket.", bind_to},
    {"--map-by", "LEVEL[:PE=N]", "Deal ranks round these parts, or node, or ppr:N:node.", map_by},
    {"--report-bindings", "", "Print each rank's CPUs.", [](Parser& p) { p.options.binding.report = true; }},
    {"-l -prepend-rank", "", "Begin lines of output with [RANK].", [](Parser& p) { p.options.tags = Tags::hydra; }},
    {"--tag-output", "", "Begin them with [1,RANK]<stdout>: or <stderr>:.", [](Parser& p) { p.options.tags = Tags::open_mpi; }},
    {"--stdin", "RANK|none", "Who gets standard input; rank 0 by default.", choose_input},
    {"--timeout", "TIME", "Show the ranks and end the job after this long: 90, 10.5, 500ms, 2h.", [](Parser& p) { p.options.timeout = parse_time(p.take(), p.flag); }},
    {"--on-deadlock", "abort|report|ignore", "What to do about a deadlock; abort by default.", [](Parser& p) { p.options.settings.push_back({"on_deadlock", p.take()}); }},
    {"--gdb", "RANK", "Run that rank under gdb.", [](Parser& p) { p.options.debugged_rank = p.take_count(0); }},
    {"--check", "", "Look for mistakes in the program's use of MPI.", [](Parser& p) { p.options.check = true; }},
    {"--suppressions", "FILE", "Check, and silence the findings that the file lists.", [](Parser& p) { p.options.check = true; p.options.suppressions.push_back(p.take()); }},
    {"--gen-suppressions", "", "Check, and print with each finding an entry that silences it.", [](Parser& p) { p.options.check = p.options.gen_suppressions = true; }},
    {"--profile", "FILE.html", "Write a page on where the time in MPI goes.", [](Parser& p) { p.options.profile = p.take_file_name(); }},
    {"--trace", "FILE.json", "Write a timeline of MPI calls, for Perfetto.", [](Parser& p) { p.options.trace = p.take_file_name(); }},
    {"--spawned-by", "PID", "Run the job for that process's MPI_Comm_spawn.", spawned_by},
    {"--oversubscribe --allow-run-as-root --use-hwthread-cpus -genvall -envall", "", "Accepted; Chorus always does these.", [](Parser&) {}},
    {"--quiet -q", "", "Accepted; a job that succeeds prints nothing of its own.", [](Parser&) {}},
    {"--version -V", "", "Print the version.", [](Parser& p) { p.options.answer = "mpiexec (Chorus) " CHORUS_VERSION "\n"; }},
    {"--help -h", "", "Print this.", [](Parser& p) { p.options.answer = usage(); }},
};
// clang-format on

std::string usage() {
    std::string page = "usage: mpiexec [flags] program [arguments] [: [flags] program [arguments]]...\n\n";
    for (const Flag& flag : flags) {
        const std::string form = text("{} {}", join(split(flag.names, ' '), ", "), flag.value);
        constexpr std::size_t column = 34;
        page +=
            text("  {:{}}{}{}\n", form, column, form.size() < column ? "" : text("\n  {:{}}", "", column), flag.help);
    }
    return page;
}

std::string_view undashed(std::string_view name) { return name.substr(name.starts_with("--") ? 2 : 1); }

const Flag& find_flag(std::string_view given) {
    std::vector<std::string_view> known;
    for (const Flag& flag : flags) {
        for (const std::string_view name : split(flag.names, ' ')) {
            if (undashed(name) == undashed(given)) return flag;
            known.push_back(name);
        }
    }
    fail(Err::arg, "{} is not a flag; did you mean {}? See mpiexec --help", given, nearest(given, known));
}

void read_flag(Parser& parser) {
    const std::string word = parser.take();
    parser.flag = word.substr(0, word.find('='));
    const Flag& flag = find_flag(parser.flag);
    if (parser.flag != word) {
        if (flag.value.empty()) fail(Err::arg, "{} takes no value", parser.flag);
        parser.rest.push_front(word.substr(parser.flag.size() + 1));
    }
    flag.apply(parser);
}

}  // namespace

Options parse_options(const Words& arguments) {
    Parser parser{.rest = {arguments.begin(), arguments.end()}};
    auto& rest = parser.rest;
    if (const std::string_view limit = value_of_variable("MPIEXEC_TIMEOUT"); !limit.empty()) {
        parser.options.timeout = parse_time(limit, "MPIEXEC_TIMEOUT");
    }
    for (bool more = true; more;) {
        while (!rest.empty() && rest.front().starts_with('-') && rest.front() != "--") {
            read_flag(parser);
            if (!parser.options.answer.empty()) return parser.options;
        }
        if (!rest.empty() && rest.front() == "--") rest.pop_front();
        while (!rest.empty() && rest.front() != ":") {
            // MPI_Comm_spawn puts a backslash before an argument that is a colon, or begins with a backslash.
            const bool escaped = parser.options.spawned_by != 0 && rest.front().starts_with('\\');
            parser.section.program.command.push_back(parser.take().substr(escaped ? 1 : 0));
        }
        if (parser.section.program.command.empty()) fail(Err::arg, "no program to run; see mpiexec --help");
        parser.options.sections.push_back(std::exchange(parser.section, {}));
        more = !rest.empty();
        if (more) rest.pop_front();
    }
    return std::move(parser.options);
}

}  // namespace chorus::launcher
