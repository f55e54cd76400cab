// The hosts that a job may use, from --host, a host file or a batch system's allocation.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace chorus::launcher {

struct HostEntry {
    std::string name;  ///< In lower case, after "user@" if one was given.
    std::optional<int> slots;
    std::optional<int> max_slots;
    bool operator==(const HostEntry&) const = default;
};

/// In the order given. A host may come more than once.
using HostList = std::vector<HostEntry>;

/// "a,b:4"
HostList parse_host_list(std::string_view list);

/// A host a line, as Open MPI ("a slots=4 max_slots=8") or Hydra ("a:4 user=me") has it.
HostList parse_host_file(std::string_view content, std::string_view file_name);

/// "n[01-03,7],m", as Slurm and Flux write it. The names keep their case.
HostList parse_host_ranges(std::string_view nodes);

/// From Slurm's "n[01-03,7],m" and "4(x4),2".
HostList parse_slurm_allocation(std::string_view nodes, std::string_view tasks_per_node);

}  // namespace chorus::launcher
