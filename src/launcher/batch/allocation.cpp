#include "launcher/batch/allocation.hpp"

#include <unistd.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "launcher/common/words.hpp"
#include "os/system.hpp"

namespace chorus::launcher {
namespace {

bool is_set(const char* variable) { return !value_of_variable(variable).empty(); }

void remark_on_unset(const char* variable, const char* system, Allocation& allocation) {
    allocation.remarks.push_back(text("{} is not set, so the {} job's nodes are not used", variable, system));
}

void read_slurm(Allocation& allocation) {
    if (!is_set("SLURM_JOB_ID")) return;
    if (!is_set("SLURM_JOB_NODELIST")) return remark_on_unset("SLURM_JOB_NODELIST", "Slurm", allocation);
    for (int component = 0; const std::string& suffix : slurm_component_suffixes()) {
        for (HostEntry& host : parse_slurm_allocation(value_of_variable(("SLURM_JOB_NODELIST" + suffix).c_str()),
                                                      value_of_variable(("SLURM_TASKS_PER_NODE" + suffix).c_str())))
            allocation.nodes.push_back({std::move(host), component});
        ++component;
    }
}

/// Empty if the command fails, which it then explains itself.
std::string output_of_command(const char* command) {
    std::string output;
    FILE* pipe = popen(command, "re");  // NOLINT(cert-env33-c): every command is a constant.
    if (pipe == nullptr) fail_system(text("run `{}`", command));
    for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
    pclose(pipe);
    return output;
}

/// Flux's sets of numbers, such as "0-3,7".
std::vector<int> numbers_in_idset(const std::string& set) {
    std::vector<int> numbers;
    for (const HostEntry& one : parse_host_ranges(set.starts_with('[') ? set : text("[{}]", set)))
        numbers.push_back(parse_count(one.name, "a number in a set", 0));
    return numbers;
}

/// The resources are in the form of Flux's RFC 20, whose list of names is in the order of the brokers' ranks.
void add_flux_nodes(Allocation& allocation, const std::string& resources) try {
    const nlohmann::json execution = nlohmann::json::parse(resources).at("execution");
    std::map<int, int> cores_by_rank;
    for (const nlohmann::json& alike : execution.at("R_lite")) {
        const auto cores = numbers_in_idset(alike.at("children").at("core").get<std::string>()).size();
        for (const int rank : numbers_in_idset(alike.at("rank").get<std::string>()))
            cores_by_rank[rank] = static_cast<int>(cores);
    }
    auto broker = cores_by_rank.begin();
    for (const nlohmann::json& names : execution.at("nodelist")) {
        for (HostEntry& host : parse_host_ranges(names.get<std::string>())) {
            if (broker == cores_by_rank.end()) fail(Err::arg, "it has more names than ranks");
            allocation.nodes.push_back({{std::move(host.name), broker->second}, broker->first});
            ++broker;
        }
    }
    if (broker != cores_by_rank.end()) fail(Err::arg, "it has more ranks than names");
} catch (const std::exception& error) {
    fail(Err::arg, "cannot read the allocation from `flux resource R`: {}", error.what());
}

/// `flux batch` and `flux alloc` give a job an instance of its own. A task of `flux run` sees the one that runs it.
void read_flux(Allocation& allocation) {
    if (!is_set("FLUX_URI")) return;
    if (is_set("FLUX_JOB_ID")) {
        if (parse_integer(value_of_variable("FLUX_JOB_NNODES")) > 1)
            allocation.remarks.emplace_back(
                "a task of `flux run` uses only its own node; use `flux batch` or `flux alloc`");
        return;
    }
    const auto owner = parse_integer(trimmed(output_of_command("flux getattr security.owner")));
    if (!owner) allocation.remarks.emplace_back("Flux does not answer at FLUX_URI, so its nodes are not used");
    if (owner == getuid()) add_flux_nodes(allocation, output_of_command("flux resource R"));
}

/// Such a file exists only on a job's first node, and often not in a container there.
std::optional<std::string> content_of_node_file(const char* variable, Allocation& allocation) {
    const std::string path(value_of_variable(variable));
    if (path.empty()) return std::nullopt;
    if (access(path.c_str(), R_OK) == 0) return read_users_file(path, "node file");
    allocation.remarks.push_back(
        text("cannot read {}={} ({}), so the job's nodes are not used", variable, path, std::strerror(errno)));
    return std::nullopt;
}

/// A line for each slot.
void read_slot_file(const char* variable, Allocation& allocation) {
    const auto content = content_of_node_file(variable, allocation);
    if (!content) return;
    for (int line = 0; HostEntry & host : parse_host_file(*content, value_of_variable(variable))) {
        host.slots = host.slots.value_or(1);
        allocation.nodes.push_back({std::move(host), line++});
    }
}

void read_pbs(Allocation& allocation) {
    if (is_set("PBS_JOBID") && !is_set("PBS_NODEFILE")) remark_on_unset("PBS_NODEFILE", "PBS", allocation);
    read_slot_file("PBS_NODEFILE", allocation);
}

/// `words` begins with a name and a number of slots.
void add_counted_node(Allocation& allocation, std::span<const std::string> words, std::string_view source) try {
    if (words.size() < 2) fail(Err::arg, "{} has no number of slots", words[0]);
    const std::vector<HostEntry> hosts = parse_host_list(words[0]);
    if (hosts.size() != 1) fail(Err::arg, "'{}' is not one host", words[0]);
    allocation.nodes.push_back({{hosts.front().name, parse_count(words[1], "a number of slots", 0)}});
} catch (const Error& error) {
    fail(Err::arg, "cannot read the allocation from {}: {}", source, error.what());
}

void read_lsf(Allocation& allocation) {
    const Words words = split_words(trimmed(value_of_variable("LSB_MCPU_HOSTS")));
    for (std::size_t i = 0; i < words.size(); i += 2)
        add_counted_node(allocation, std::span(words).subspan(i), "LSB_MCPU_HOSTS");
    if (!words.empty()) return;
    if (is_set("LSB_JOBID") && !is_set("LSB_DJOB_HOSTFILE")) remark_on_unset("LSB_MCPU_HOSTS", "LSF", allocation);
    read_slot_file("LSB_DJOB_HOSTFILE", allocation);
}

/// Each line has a host, its slots, a queue and a binding.
void read_grid_engine(Allocation& allocation) {
    if (is_set("SGE_ROOT") && is_set("PE") && !is_set("PE_HOSTFILE"))
        remark_on_unset("PE_HOSTFILE", "Grid Engine", allocation);
    const auto content = content_of_node_file("PE_HOSTFILE", allocation);
    if (!content) return;
    const std::string_view path = value_of_variable("PE_HOSTFILE");
    for (const std::string_view line : lines_of(*content, path)) {
        if (const Words words = split_words(line); !words.empty()) add_counted_node(allocation, words, path);
    }
    if (allocation.nodes.empty()) fail(Err::arg, "PE_HOSTFILE={} names no host", path);
}

}  // namespace

Words slurm_component_suffixes() {
    if (!is_set("SLURM_HET_SIZE")) return {""};
    Words suffixes(parse_count(value_of_variable("SLURM_HET_SIZE"), "SLURM_HET_SIZE"));
    for (int component = 0; std::string & suffix : suffixes) suffix = text("_HET_GROUP_{}", component++);
    return suffixes;
}

Allocation read_allocation() {
    // Slurm may set PBS's variables too. Flux often runs inside the others' jobs, and then removes only Slurm's.
    constexpr std::pair<const char*, void (*)(Allocation&)> systems[] = {
        {"slurm", read_slurm}, {"flux", read_flux}, {"pbs", read_pbs}, {"lsf", read_lsf}, {"sge", read_grid_engine}};
    Allocation allocation;
    for (const auto& [launcher, read] : systems) {
        read(allocation);
        if (allocation.nodes.empty()) continue;
        allocation.launcher = launcher;
        return allocation;
    }
    for (const char* variable : {"OAR_NODEFILE", "COBALT_NODEFILE", "LOADL_HOSTFILE", "PJM_O_NODEINF"}) {
        if (is_set(variable))
            allocation.remarks.push_back(text("this batch job's nodes are not used; try --hostfile \"${}\"", variable));
    }
    return allocation;
}

}  // namespace chorus::launcher
