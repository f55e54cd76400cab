#include "launcher/batch/host_choice.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/raw_bytes.hpp"
#include "launcher/processes/rank_variables.hpp"
#include "launcher/tree/logins.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"

namespace chorus::launcher {
namespace {

/// An address stays whole.
std::string without_domain(const std::string& name) {
    return name.find_first_not_of("0123456789.") == std::string::npos ? name : name.substr(0, name.find('.'));
}

bool is_installed(const std::string& program) { return find_program({{program}}, Environment()).has_value(); }

}  // namespace

HostChoice::HostChoice(const Options& options, JobMap& map)
    : options_(options),
      map_(map),
      inside_a_job_(options.spawned_by != 0 || !value_of_variable(rank_variable).empty()) {
    const bool names_hosts =
        !options.hosts.empty() ||
        std::ranges::any_of(options.sections, [](const Section& section) { return !section.hosts.empty(); });
    if (names_hosts || !inside_a_job_) allocation_ = read_allocation();
    for (const Allocation::Node& node : allocation_.nodes) {
        const auto first = nodes_.try_emplace(lower_case(node.host.name), &node).first;
        if (allocation_.launcher == "slurm" && first->second != &node) {
            allocation_.remarks.push_back(text(
                "{} is in several components of the job, and its ranks use only the first's share", node.host.name));
        }
    }
    for (const Allocation::Node& node : allocation_.nodes)
        nodes_.try_emplace(without_domain(lower_case(node.host.name)), &node);
    map.method.launcher = options.launcher.empty() ? allocation_.launcher : options.launcher;
    if (map.method.launcher.empty()) map.method.launcher = "ssh";
}

HostList HostChoice::allocated_slots() {
    HostList slots;
    if (inside_a_job_) return slots;
    map_.remarks = allocation_.remarks;
    for (const Allocation::Node& node : allocation_.nodes) slots.push_back(node.host);
    return slots;
}

const Allocation::Node* HostChoice::node_named(const std::string& name) const {
    if (const auto found = nodes_.find(lower_case(name)); found != nodes_.end()) return found->second;
    // A name with a domain may be that of a node without one, but not that of a node in another domain.
    const auto found = nodes_.find(without_domain(lower_case(name)));
    return found != nodes_.end() && found->second->host.name.find('.') == std::string::npos ? found->second : nullptr;
}

/// Judged by spelling alone, since a name look-up can take seconds or fail.
bool HostChoice::is_this_machine(const std::string& name) const {
    const std::string given = lower_case(name);
    if (given == "localhost" || given == "127.0.0.1" || given == "::1") return true;
    // The shell of salloc may be on an allocated node, but only a batch script or a step is inside the allocation.
    if (map_.method.launcher == "slurm") return name == value_of_variable("SLURMD_NODENAME");
    const std::string own = lower_case(host_name());
    return given == own || own.starts_with(given + ".") ||
           (node_named(name) != nullptr && given.starts_with(own + "."));
}

std::optional<int> HostChoice::known_number_of(std::string_view name) const {
    const auto known = numbers_.find(name);
    return known != numbers_.end() ? std::optional(known->second) : std::nullopt;
}

int HostChoice::number_of(std::string_view name) {
    if (const auto known = known_number_of(name)) return *known;
    Destination host{std::string(name), static_cast<int>(map_.hosts.size())};
    const Allocation::Node* node = map_.method.launcher == allocation_.launcher ? node_named(host.name) : nullptr;
    if (node != nullptr) {
        host.name = node->host.name;  // Slurm's names depend on case.
        host.place = node->place;
    }
    const bool is_own = is_this_machine(host.name);
    if (is_own) host.name = host_name();
    if (!is_own && node == nullptr) outsider_ = host.name;
    // This machine goes under the empty name, because under Slurm its host name may also be a node's.
    const auto [entry, is_new] = numbers_.try_emplace(is_own ? "" : host.name, host.number);
    if (is_new) map_.hosts.push_back(host);
    if (is_own) map_.own_host = entry->second;
    return numbers_[std::string(name)] = entry->second;
}

/// Ranks on several nodes must all be in one step, because some networks connect only the tasks of a step. And if
/// mpiexec is itself one task of a step, it has only that task's CPUs to hand on.
void HostChoice::choose_own_host_under_slurm() {
    const Allocation::Node* node = node_named(std::string(value_of_variable("SLURMD_NODENAME")));
    if (map_.own_host < 0 || node == nullptr) return;
    const bool confined = !inside_a_job_ && !value_of_variable("SLURM_STEP_ID").empty() &&
                          map_.spec.placements.size() > allowed_cpus().size() && is_installed("srun");
    if (map_.hosts.size() == 1 && !confined) return;
    Destination& own = map_.hosts[std::exchange(map_.own_host, -1)];
    own.name = node->host.name;
    own.place = node->place;
}

void HostChoice::fall_back_to_ssh_if_needed() {
    std::string& launcher = map_.method.launcher;
    const std::string program = agent_command(launcher, {}, "").front();
    std::string obstacle;
    if (launcher == "pbs" && map_.method.password.empty()) obstacle = text("{} is not set", pbs_password_variable);
    if (!is_installed(program)) obstacle = text("{} is not in PATH", program);
    if (launcher == allocation_.launcher && !outsider_.empty())
        obstacle = text("{} is not in the allocation", outsider_);
    if (launcher != allocation_.launcher && agent_calls_back(launcher)) obstacle = "this is not one of its jobs";
    if (obstacle.empty()) return;
    if (!options_.launcher.empty()) fail(Err::arg, "cannot start agents through {}: {}", launcher, obstacle);
    map_.remarks.push_back(text("starting agents through ssh, not {}: {}", launcher, obstacle));
    launcher = "ssh";
}

void HostChoice::settle() {
    LaunchMethod& method = map_.method;
    method.fanout = static_cast<int>(parameter("launch_fanout").number);
    method.timeout = parameter("launch_timeout").number;
    method.password = method.launcher == "pbs" ? std::string(value_of_variable(pbs_password_variable))
                                               : to_hex(raw_bytes(map_.spec.secret));
    if (method.launcher == "slurm") {
        if (allocation_.launcher == "slurm" && !outsider_.empty())
            fail(Err::arg, "{} is not in the Slurm allocation; `--launcher ssh` reaches other hosts", outsider_);
        choose_own_host_under_slurm();
    } else if (is_batch_system(method.launcher) && (map_.hosts.size() > 1 || map_.own_host < 0)) {
        fall_back_to_ssh_if_needed();
    }
    if (is_batch_system(method.launcher) || method.launcher == "fork") return;
    if ((method.launcher == "ssh" || method.launcher == "rsh") && !options_.ssh.empty()) method.launcher = options_.ssh;
    if (!options_.ssh_arguments.empty()) method.launcher += " " + options_.ssh_arguments;
}

}  // namespace chorus::launcher
