#include "launcher/options/variables.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/common/words.hpp"
#include "launcher/options/intel_pinning.hpp"
#include "launcher/processes/rank_variables.hpp"
#include "launcher/tree/logins.hpp"
#include "process/parameters.hpp"
#include "runtime/slot_variables.hpp"

namespace chorus::launcher {
namespace {

bool is_true(std::string_view value) {
    return std::ranges::count(split("0 false f no n off disable disabled", ' '), lower_case(value)) == 0;
}

void read_flags(Parser& parser, std::string_view form, std::string_view value) {
    parser.put_back(form, value);
    while (!parser.rest.empty()) parser.read_flag();
}

void switch_pinning(Parser& parser, std::string_view value) {
    if (!is_true(value) && parser.options.binding.is_default()) read_flags(parser, "--bind-to none", "");
}

void give_ranks_per_host(Parser& parser, std::string_view value) {
    const std::string word = lower_case(value);
    read_flags(parser, word == "all" || word == "allcores" ? "--map-by ppr:1:{}" : "-ppn {}",
               word == "all"        ? "hwthread"
               : word == "allcores" ? "core"
                                    : word);
}

/// Hydra takes -1 for no limit. A job that a rank has spawned ends with its parent's, whose limit may be another.
void limit_time(Parser& parser, std::string_view value) {
    const bool has_parent_job = parser.options.spawned_by != 0 && parser.inherited.get(rank_variable);
    if (value != "-1" && !has_parent_job) read_flags(parser, "--timeout {}", value);
}

/// Slurm sets these variables to its own name, also for another system that runs inside its job.
void choose_launcher(Parser& parser, std::string_view value) {
    read_flags(parser, "--launcher {}", value);
    if (is_batch_system(parser.options.launcher)) parser.options.launcher.clear();
}

/// Open MPI takes a list, such as "ssh : rsh".
void choose_ssh(Parser& parser, std::string_view value) {
    if (parser.options.ssh.empty()) parser.options.ssh = trimmed(value.substr(0, value.find(" :")));
}

void add_ssh_arguments(Parser& parser, std::string_view value) {
    // Slurm puts this one there for srun.
    if (value != "--external-launcher" && parser.options.ssh_arguments.empty()) parser.options.ssh_arguments = value;
}

/// They come before those of -x, which then win.
void export_variables(Parser& parser, std::string_view list) {
    const Words given = std::exchange(parser.options.environment, {});
    for (const std::string_view assignment : split(list, ';')) {
        const bool has_value = assignment.find('=') != std::string_view::npos;
        if (!assignment.empty()) read_flags(parser, has_value ? "-genv {}" : "-genvlist {}", assignment);
    }
    std::ranges::copy(given, std::back_inserter(parser.options.environment));
}

struct Variable {
    std::string_view names;       ///< Separated by blanks, as the next ones are.
    std::string_view parameters;  ///< For --mca, and after OMPI_MCA_ or PRTE_MCA_.
    std::string_view meaning;     ///< {} stands for the value. Without one, the value says whether the flags are given.
    std::string_view yields_to = {};
    void (*apply)(Parser&, std::string_view value) = nullptr;  ///< In place of a meaning.
};

// clang-format off
/// These hold for an mpiexec that a rank starts too.
constexpr Variable for_any_job[] = {
    {"MPIEXEC_TIMEOUT I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT", "", "", "--timeout", limit_time},
    {"HYDRA_LAUNCHER HYDRA_BOOTSTRAP I_MPI_HYDRA_BOOTSTRAP", "", "", "--launcher", choose_launcher},
    {"HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC I_MPI_HYDRA_BOOTSTRAP_EXEC", "plm_rsh_agent plm_ssh_agent orte_rsh_agent", "", "", choose_ssh},
    {"HYDRA_LAUNCHER_EXTRA_ARGS I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "plm_rsh_args plm_ssh_args", "", "", add_ssh_arguments},
    {"", "plm_rsh_no_tree_spawn plm_ssh_no_tree_spawn", "--set launch_fanout=1000000"},
    {"HYDRA_IFACE I_MPI_HYDRA_IFACE", "", "-iface {}"},
    {"MPIEXEC_UNIVERSE_SIZE", "", "-usize {}"},
    {"", "odls_base_sigkill_timeout", "--set kill_delay={}"},
};

/// These describe the job that the user starts, and its ranks only happen to inherit them.
constexpr Variable for_outermost_job[] = {
    {"HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE", "orte_default_hostfile prte_default_hostfile", "--hostfile {}", "--hostfile -hosts -hosts-group --host"},
    {"", "rmaps_rank_file_path orte_rankfile", "--rankfile {}", "--rankfile --map-by"},
    {"I_MPI_PERHOST", "", "", "-ppn --map-by", give_ranks_per_host},
    {"HYDRA_MAPPING", "rmaps_base_mapping_policy rmaps_default_mapping_policy", "--map-by {}", "--map-by --rankfile"},
    {"", "rmaps_base_ranking_policy rmaps_default_ranking_policy", "--rank-by {}", "--rank-by"},
    {"HYDRA_BINDING", "hwloc_base_binding_policy hwloc_default_binding_policy", "--bind-to {}", "--bind-to --cpu-bind --rankfile"},
    {"", "hwloc_base_cpu_set hwloc_base_cpu_list hwloc_default_cpu_list", "--cpu-set {}", "--cpu-set --cpu-bind"},
    {"", "hwloc_base_use_hwthreads_as_cpus", "--use-hwthread-cpus"},
    {"", "hwloc_base_report_bindings", "--report-bindings"},
    {"", "rmaps_base_oversubscribe", "--oversubscribe", "--nooversubscribe"},
    {"", "rmaps_base_no_oversubscribe", "--nooversubscribe", "--oversubscribe"},
    {"", "rmaps_base_no_schedule_local", "--nolocal"},
    {"", "rmaps_base_display_map", "--display map"},
    {"I_MPI_PIN", "", "", "", switch_pinning},
    {"I_MPI_PIN_DOMAIN", "", "", "", pin_to_domains},
    {"I_MPI_PIN_PROCESSOR_LIST", "", "", "", pin_to_processors},
    {"", "orte_tag_output", "--output tag", "-l -prepend-pattern"},
    {"", "orte_timestamp_output", "--output timestamp"},
    {"", "mca_base_env_list", "", "", export_variables},
};
// clang-format on

struct Given {
    std::string source;
    std::string value;
};

std::optional<Given> look_up(const Parser& parser, const Variable& variable, bool in_environment) {
    Words names;
    for (const std::string_view name : split(variable.parameters, ' ')) {
        if (const auto found = parser.parameters.find(name); found != parser.parameters.end())
            return Given{text("--mca {}", name), found->second};
        names.insert(names.end(), {text("{}{}", open_mpi_variable_prefix, name), text("PRTE_MCA_{}", name)});
    }
    for (const std::string_view name : split(variable.names, ' ')) names.emplace_back(name);
    for (const std::string& name : names) {
        const std::string_view value = trimmed(parser.inherited.get(name).value_or(""));
        if (in_environment && !value.empty()) return Given{name, std::string(value)};
    }
    return std::nullopt;
}

/// A parameter that is set in one of our own ways keeps that value.
void drop_outranked_setting(Parser& parser) {
    std::vector<Setting>& settings = parser.options.settings;
    const Parameter& added = parameter(settings.back().name);
    const auto is_same = [&](const Setting& setting) { return &parameter(setting.name) == &added; };
    if (std::ranges::count_if(settings, is_same) > 1 || !parser.inherited.get(added.variable()).value_or("").empty())
        settings.pop_back();
}

void apply_variable(Parser& parser, const Variable& variable, bool in_environment) {
    const auto is_used = [&](std::string_view flag) { return parser.used.contains(flag); };
    const std::optional<Given> given = look_up(parser, variable, in_environment);
    if (!given || std::ranges::any_of(split(variable.yields_to, ' '), is_used)) return;
    const std::size_t settings = parser.options.settings.size();
    try {
        parser.flag = given->source;
        if (variable.apply != nullptr) {
            variable.apply(parser, given->value);
        } else if (variable.meaning.find("{}") != std::string_view::npos || is_true(given->value)) {
            read_flags(parser, variable.meaning, given->value);
        }
    } catch (const Error& error) {
        fail(Err::arg, "{} is '{}': {}", given->source, given->value, error.what());
    }
    if (parser.options.settings.size() > settings) drop_outranked_setting(parser);
}

/// A spawned job reaches hosts as its parents do. If it names none, it takes the slots that they have left.
void take_free_slots(Parser& parser) {
    if (parser.options.launcher.empty())
        parser.options.launcher = parser.inherited.get(free_slots_launcher_variable).value_or("");
    const std::string_view slots = parser.inherited.get(free_slots_variable).value_or("");
    if (slots.empty() || parser.used.contains("--host") || parser.used.contains("--hostfile")) return;
    parser.options.hosts = parse_host_list(slots);
    parser.options.mapping.prefers_own_host = true;
}

}  // namespace

bool stands_for_flag(std::string_view name) {
    const auto has_it = [&](const Variable& row) { return std::ranges::count(split(row.parameters, ' '), name) > 0; };
    return std::ranges::any_of(for_any_job, has_it) || std::ranges::any_of(for_outermost_job, has_it);
}

void apply_variables(Parser& parser) {
    Options& options = parser.options;
    const bool is_outermost = options.spawned_by == 0 && !parser.inherited.get(rank_variable);
    for (const std::string& assignment : options.environment) parser.inherited.set(assignment);
    for (const std::string& assignment : options.sections[0].program.environment) parser.inherited.set(assignment);

    // Several flags set each of these, so a variable's row cannot name the one that it yields to.
    const auto [mapping, binding, output] = std::tuple(options.mapping, options.binding, options.output);
    for (const Variable& variable : for_any_job) apply_variable(parser, variable, true);
    for (const Variable& variable : for_outermost_job) apply_variable(parser, variable, is_outermost);
    if (mapping.ranks_per_host > 0) options.mapping.ranks_per_host = mapping.ranks_per_host;
    if (!mapping.may_oversubscribe) options.mapping.may_oversubscribe = false;
    if (binding.units_per_rank > 0) options.binding.units_per_rank = binding.units_per_rank;
    if (!binding.cpu_set.ranges.empty()) options.binding.cpu_set = binding.cpu_set;
    if (!output.prefix.empty()) options.output.prefix = output.prefix;
    if (options.spawned_by != 0) take_free_slots(parser);
}

}  // namespace chorus::launcher
