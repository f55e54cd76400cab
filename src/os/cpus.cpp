#include "os/cpus.hpp"

#include <sched.h>

#include <algorithm>

#include "base/basics.hpp"
#include "base/error.hpp"
#include "os/control_groups.hpp"
#include "os/descriptor.hpp"

namespace chorus {
namespace {

/// Room for the 8192 CPUs that Linux can be built for.
using Mask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

/// Reads a list such as "0-3,8", in rising order. Empty if there is no such file.
std::vector<int> read_list(const std::string& path) {
    const std::string list = read_file(path).value_or("");
    std::vector<int> numbers;
    for (const std::string_view range : split(trimmed(list), ',')) {
        const auto ends = split(range, '-');
        const auto last = parse_integer(ends.back()).value_or(-1);
        for (auto i = parse_integer(ends.front()).value_or(0); i <= last; ++i) numbers.push_back(static_cast<int>(i));
    }
    return numbers;
}

constexpr int unknown = -1;

void mark(Cpus& cpus, Level level, const std::vector<int>& members) {
    for (Cpu& cpu : cpus) {
        if (std::ranges::binary_search(members, cpu.number())) cpu.part(level) = members.front();
    }
}

/// Reads one file for each part, not for each CPU. Without the file, a part is taken to be as large as `otherwise`.
void find_parts(Cpus& cpus, Level level, const std::string& sysfs, const char* file, Level otherwise) {
    for (Cpu& cpu : cpus) cpu.part(level) = unknown;
    for (Cpu& cpu : cpus) {
        if (cpu.part(level) == unknown)
            mark(cpus, level, read_list(text("{}/cpu/cpu{}/{}", sysfs, cpu.number(), file)));
        if (cpu.part(level) == unknown) cpu.part(level) = cpu.part(otherwise);
    }
}

}  // namespace

std::optional<int> part_holding(const Cpus& cpus, Level level) {
    if (level == Level::machine) return 0;
    const auto differ = [&](const Cpu& one, const Cpu& other) { return one.part(level) != other.part(level); };
    if (cpus.empty() || std::ranges::adjacent_find(cpus, differ) != cpus.end()) return std::nullopt;
    return cpus.front().part(level);
}

CpuPlace place_of(const Cpus& cpus) {
    CpuPlace place{};
    std::ranges::transform(levels_of_place, place.begin(), [&](Level level) {
        return static_cast<std::uint16_t>(part_holding(cpus, level).value_or(-1) + 1);
    });
    return place;
}

std::vector<int> allowed_cpus(pid_t pid) {
    Mask mask{};
    if (sched_getaffinity(pid, sizeof mask, mask.data()) != 0) fail_system("learn which CPUs are allowed");
    std::vector<int> numbers;
    const std::size_t count = CPU_COUNT_S(sizeof mask, mask.data());
    for (int cpu = 0; numbers.size() < count; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) numbers.push_back(cpu);
    }
    return numbers;
}

void run_on(const std::vector<int>& numbers, pid_t thread) {
    Mask mask{};
    for (const int cpu : numbers) CPU_SET_S(cpu, sizeof mask, mask.data());
    sched_setaffinity(thread, sizeof mask, mask.data());  // Where this is forbidden, the job still runs.
}

Cpus arrange(const std::vector<int>& numbers, const std::string& sysfs) {
    Cpus cpus(numbers.size());
    for (std::size_t i = 0; i < cpus.size(); ++i)
        cpus[i].part(Level::core) = cpus[i].part(Level::hwthread) = numbers[i];
    if (read_file(sysfs + "/cpu/smt/active") != "0\n") {
        find_parts(cpus, Level::core, sysfs, "topology/thread_siblings_list", Level::hwthread);
    }
    find_parts(cpus, Level::package, sysfs, "topology/core_siblings_list", Level::machine);
    find_parts(cpus, Level::l3cache, sysfs, "cache/index3/shared_cpu_list", Level::package);
    if (const std::vector<int> nodes = read_list(sysfs + "/node/online"); nodes.size() > 1) {
        for (const int node : nodes) mark(cpus, Level::numa, read_list(text("{}/node/node{}/cpulist", sysfs, node)));
    }
    std::ranges::sort(cpus, {}, &Cpu::parts);
    return cpus;
}

int usable_cpus(int allowed, const std::string& root) {
    Count usable = allowed;
    for (const CpuQuota& quota : cpu_quotas(root)) usable = std::min(usable, quota.cpus);
    return static_cast<int>(usable);
}

}  // namespace chorus
