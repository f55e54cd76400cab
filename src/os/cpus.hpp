// The CPUs that this process may use, and how they are arranged. The few files of /sys that say so are read directly,
// because loading hwloc takes longer than a whole small job.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace chorus {

/// The parts of a machine, from the smallest.
enum class Level : std::uint8_t { unset, hwthread, core, l3cache, numa, package, machine };

struct Cpu {
    /// From the machine down to the hardware thread, the lowest-numbered CPU of each part that this one is in.
    std::array<int, static_cast<int>(Level::machine)> parts{};

    int& part(Level level) { return parts[parts.size() - static_cast<int>(level)]; }
    [[nodiscard]] int part(Level level) const { return parts[parts.size() - static_cast<int>(level)]; }
    [[nodiscard]] int number() const { return part(Level::hwthread); }
};

using Cpus = std::vector<Cpu>;

/// The numbers in the affinity mask of a process; 0 for this one.
std::vector<int> allowed_cpus(pid_t pid = 0);

/// Sorted so that the CPUs of a core, cache, NUMA node or package are together.
Cpus arrange(const std::vector<int>& numbers, const std::string& sysfs = "/sys/devices/system");

/// How many CPUs' worth of time the job can have: those allowed, or fewer under a cgroup's quota.
int usable_cpus(int allowed, const std::string& root = "");

void run_on(const std::vector<int>& numbers);

}  // namespace chorus
