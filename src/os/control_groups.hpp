// The limits that this process's control groups (cgroups) set, in either version of them.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/basics.hpp"

namespace chorus {

struct CpuQuota {
    std::uint64_t group;  ///< Equal for all processes of this machine that share the quota.
    Count cpus;           ///< Rounded up.
    auto operator<=>(const CpuQuota&) const = default;
    auto fields() { return std::tie(group, cpus); }
};

/// Those of this process's group, and of the groups that it is part of. `root` goes before every path.
std::vector<CpuQuota> cpu_quotas(const std::string& root = "");

/// The tightest, in bytes.
std::optional<Count> memory_limit(const std::string& root = "");

/// How many processes of this one's group the kernel has killed for lack of memory, whether the group's or the
/// machine's.
Count oom_kills(const std::string& root = "");

}  // namespace chorus
