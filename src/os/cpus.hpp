// The CPUs that this process may use, and how they are arranged. The few files of /sys that say so are read directly,
// because loading hwloc takes longer than a whole small job.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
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

/// Which one of a level's parts holds all of `cpus`, as Cpu::part names it. Nothing if none does.
std::optional<int> part_holding(const Cpus& cpus, Level level);

/// Where on its machine a process runs: its package, NUMA domain and L3 cache. Each is a number that tells that part
/// from the others of its level, or zero if the process is not known to stay within one.
using CpuPlace = std::array<std::uint16_t, 3>;
inline constexpr std::array<Level, 3> levels_of_place{Level::package, Level::numa, Level::l3cache};
CpuPlace place_of(const Cpus& cpus);

/// The numbers in the affinity mask of a process; 0 for this one.
std::vector<int> allowed_cpus(pid_t pid = 0);

/// Sorted so that the CPUs of a core, cache, NUMA node or package are together.
Cpus arrange(const std::vector<int>& numbers, const std::string& sysfs = "/sys/devices/system");

/// How many CPUs' worth of time the job can have: those allowed, or fewer under a cgroup's quota.
int usable_cpus(int allowed, const std::string& root = "");

/// For a thread; 0 for this one.
void run_on(const std::vector<int>& numbers, pid_t thread = 0);

}  // namespace chorus
