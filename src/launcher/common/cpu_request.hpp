// Which CPUs the user wants the ranks on. Every launcher's flags and variables become this, and each host resolves it
// against its own CPUs.
#pragma once

#include <limits>
#include <tuple>
#include <vector>

#include "os/cpus.hpp"

namespace chorus::launcher {

struct CpuRange {
    static constexpr int open_end = std::numeric_limits<int>::max();

    int first = 0;
    int last = open_end;
    int package = -1;  ///< If not negative, the numbers count within that one.
    bool operator==(const CpuRange&) const = default;
    auto fields() { return std::tie(first, last, package); }
};

struct CpuList {
    std::vector<CpuRange> ranges;

    /// The numbers count the allowed cores in topological order, as Open MPI's do. Otherwise they are the kernel's.
    bool logical = false;

    bool operator==(const CpuList&) const = default;
    auto fields() { return std::tie(ranges, logical); }
};

struct Binding {
    Level map_by = Level::unset;  ///< The parts of a host that take turns to get a rank,
    int map_width = 1;            ///< how many neighbouring ones count as one,
    int ranks_per_part = 0;       ///< and, if not 0, how many ranks each gets in its turn.
    bool scatters = false;        ///< Turns go from socket to socket, even if the parts are smaller.
    int parts_assumed = 0;        ///< If not 0, a host's number of ranks rests on its having this many.

    Level bind_to = Level::unset;
    Level unit = Level::unset;  ///< What `units_per_rank` and logical numbers count, if not cores.
    int units_per_rank = 0;     ///< 0 if not given.

    /// Once they are placed, ranks are numbered round these parts; with cores, in the order of their CPUs.
    Level rank_by = Level::unset;

    CpuList cpu_set;       ///< If it has ranges, the job uses no other CPUs,
    bool ordered = false;  ///< and with this, the ranks take them in the list's order.

    /// Each local rank's CPUs, in place of all the above. Further ranks start over, unless `bind_to` is the machine.
    std::vector<CpuList> lists;
    bool lists_are_by_rank = false;  ///< They are for all the job's ranks instead.

    bool report = false;

    /// Whether more ranks than CPUs get what they would without flags.
    [[nodiscard]] bool is_default() const {
        return bind_to == Level::unset && units_per_rank == 0 && map_by <= Level::core && map_width == 1 &&
               ranks_per_part == 0 && cpu_set.ranges.empty() && lists.empty();
    }

    auto fields() {
        return std::tie(map_by, map_width, ranks_per_part, scatters, parts_assumed, bind_to, unit, units_per_rank,
                        rank_by, cpu_set, ordered, lists, lists_are_by_rank, report);
    }
};

}  // namespace chorus::launcher
