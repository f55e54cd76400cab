#include "launcher/batch/slurm_step.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "launcher/batch/allocation.hpp"
#include "launcher/tree/logins.hpp"
#include "launcher/tree/remote_host.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"

namespace chorus::launcher {
namespace {

/// srun takes these for flags, which would give an agent one rank's share of its node, or divert its input and output.
/// Each is a prefix, which also covers the variables for the components of a heterogeneous job.
Environment environment_for_srun() {
    constexpr std::string_view prefixes =
        "SLURM_NTASKS SLURM_NPROCS SLURM_TASKS_PER_NODE= SLURM_DISTRIBUTION SLURM_HOSTFILE SLURM_ARBITRARY_NODELIST "
        "SRUN_CPUS_PER_ SLURM_CPUS_PER_ SLURM_CPU_BIND SLURM_HINT SLURM_THREADS_PER_CORE SLURM_EXACT SLURM_EXCLUSIVE "
        "SLURM_MEM_PER_ SLURM_MEM_BIND SLURM_TRES_ SLURM_GPUS= SLURM_GPUS_HET_ SLURM_GPUS_PER_ SLURM_GPU_BIND "
        "SLURM_GRES SLURM_STEP_GRES SLURM_LABELIO SLURM_UNBUFFEREDIO SLURM_STD SRUN_INPUT SRUN_OUTPUT SRUN_ERROR";
    Environment environment;
    for (const std::string_view prefix : split(prefixes, ' ')) environment.remove_all(prefix);
    return environment;
}

/// A step that names no GPUs repeats the job's request. That suits one task a node only if the request was by the node.
bool counts_gpus_by_job_or_task(const std::string& suffix) {
    const auto value = [&](const char* name) { return value_of_variable((name + suffix).c_str()); };
    return !value("SLURM_GPUS").empty() || !value("SLURM_GPUS_PER_TASK").empty() ||
           !value("SLURM_NTASKS_PER_GPU").empty() || value("SLURM_TRES_PER_TASK").find("gpu") != std::string_view::npos;
}

/// One task on each node, with all that the job has there. Adds to `environment` what only a variable can say.
Words srun_command(const std::vector<Destination>& nodes, Environment& environment) {
    const Words suffixes = slurm_component_suffixes();
    std::map<int, std::vector<std::string_view>> components;
    for (const Destination& node : nodes) components[node.place].emplace_back(node.name);
    Words command{"srun"};
    for (const auto& [component, names] : components) {
        const std::string& suffix = suffixes.at(component);
        if (command.size() > 1) command.emplace_back(":");
        if (!suffix.empty()) command.push_back(text("--het-group={}", component));
        command.insert(command.end(), {text("--nodes={}", names.size()), text("--ntasks={}", names.size()),
                                       "--ntasks-per-node=1", "--overlap", "--whole", "--cpu-bind=none", "--export=ALL",
                                       "--mpi=none", "--quiet", "--wait=0"});
        const bool fault_tolerant = parameter("fault_tolerance").number != 0;
        command.push_back(text("--kill-on-bad-exit={}", fault_tolerant ? 0 : 1));
        if (fault_tolerant) command.emplace_back("--no-kill");
        // The names of a whole large allocation might not fit into an argument.
        const std::string_view allocated = value_of_variable(("SLURM_JOB_NODELIST" + suffix).c_str());
        if (allocated.empty() || parse_host_ranges(allocated).size() != names.size())
            command.push_back("--nodelist=" + join(names, ","));
        if (!allocated.empty()) command.emplace_back("--mem=0");
        // A step cannot count GPUs by the socket, so one that asks to gets all that the job has on each node, even if
        // the nodes differ. No other request says that. srun warns of the flag, but not of the variable.
        if (counts_gpus_by_job_or_task(suffix)) environment.set("SLURM_GPUS_PER_SOCKET" + suffix, "1");
        command.insert(command.end(), {own_executable(), agent_flag, listen_word});
    }
    return command;
}

}  // namespace

Words SlurmStep::withheld_variables() {
    Words withheld = Environment().assignments();
    const Environment given = environment_for_srun();
    std::erase_if(withheld,
                  [&](const std::string& one) { return given.get(one.substr(0, one.find('='))).has_value(); });
    return withheld;
}

SlurmStep::SlurmStep(EventLoop& loop, Subtree nodes, std::function<void(const Subtree&)> ready,
                     std::function<void(const std::string&)> failed)
    : loop_(loop), nodes_(std::move(nodes)), ready_(std::move(ready)), failed_(std::move(failed)) {
    for (Destination& node : nodes_.hosts) awaited_[node.name] = &node;
    Environment environment = environment_for_srun();
    environment.set(password_variable, nodes_.method.password);
    const Words command = srun_command(nodes_.hosts, environment);
    Pipe input = Pipe::to_child();
    Pipe output = Pipe::from_child();
    pid_ = start_launcher("slurm", command, environment, {*input.theirs, *output.theirs, *output.theirs});
    input_ = std::move(input.ours);
    output_.emplace(loop, std::move(output.ours), EPOLLIN, [this](std::uint32_t /*events*/) { return read_output(); });
    loop.set(deadline_, now() + nodes_.method.timeout, [this] {
        give_up(text("no answer through srun in {:g} s (see CHORUS_LAUNCH_TIMEOUT)",
                     static_cast<double>(nodes_.method.timeout) / second));
    });
}

bool SlurmStep::read_output() {
    if (!output_) return false;
    const std::optional<Count> size = read_some(**output_, unfinished_);
    if (!size) output_.reset();
    std::size_t start = 0;
    for (std::size_t end = 0; (end = unfinished_.find('\n', start)) != std::string::npos; start = end + 1)
        take_line(unfinished_.substr(start, end + 1 - start));
    unfinished_.erase(0, start);
    return size > 0;
}

/// An agent's line has its node, its endpoint and the greeting. Any other is from srun, or a task prolog or epilog.
void SlurmStep::take_line(const std::string& line) {
    const std::size_t greeting_at = line.find(greeting_start);
    if (greeting_at == std::string::npos) {
        // srun says this of --cpu-bind=none, even if it is to be quiet.
        if (line.find("lacks support for cpu binding") == std::string::npos) write_all(STDERR_FILENO, line);
        return;
    }
    const auto words = split(trimmed(std::string_view(line).substr(0, greeting_at)), ' ');
    if (!line.ends_with(greeting()) || words.size() < 2)
        return give_up(explain_wrong_greeting("a node", line.substr(greeting_at)));
    const auto node = awaited_.extract(std::string(words[words.size() - 2]));
    if (!node) return give_up(text("Slurm has started one on {} instead", words[words.size() - 2]));
    node.mapped()->endpoint = words.back();
    if (!awaited_.empty()) return;
    deadline_.cancel();
    ready_(nodes_);
}

void SlurmStep::child_ended(const Ending& child) {
    if (child.pid != pid_) return;
    pid_ = 0;
    while (read_output()) {}
    give_up(text("srun ended with status {}", child.status));
}

void SlurmStep::give_up(const std::string& why) {
    if (awaited_.empty()) return;
    const std::size_t more = awaited_.size() - 1;
    failed_(text("cannot start the agent on {}{}: {}", awaited_.begin()->first,
                 more > 0 ? text(" and {} more", more) : "", why));
    awaited_.clear();
}

void SlurmStep::close() {
    awaited_.clear();
    input_ = {};
    loop_.set(deadline_, now() + time_for_launcher_to_exit, [this] { pid_ = 0; });
}

}  // namespace chorus::launcher
