#include "os/control_groups.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/text.hpp"
#include "os/descriptor.hpp"

namespace chorus {
namespace {

struct ControlGroup {
    std::string folder;
    bool version_2;

    /// Empty if there is no such file.
    [[nodiscard]] std::string read(const char* in_version_1, const char* in_version_2) const {
        return std::string(
            trimmed(read_file(text("{}/{}", folder, version_2 ? in_version_2 : in_version_1)).value_or("")));
    }
};

/// This process's own group, and then its ancestors. Some may not exist: a container sees its own group as the root.
std::vector<ControlGroup> groups_for(std::string_view controller, const std::string& root) {
    std::vector<ControlGroup> groups;
    const std::string memberships = read_file(root + "/proc/self/cgroup").value_or("");
    for (const std::string_view membership : split(memberships, '\n')) {
        const auto fields = split(membership, ':');  // Number, controllers, and a path that may hold more colons.
        if (fields.size() < 3) continue;
        const bool version_2 = fields[1].empty();
        if (!version_2 && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
        const std::string top = text("{}/sys/fs/cgroup/{}", root, version_2 ? "" : controller);
        const std::string_view own = membership.substr(fields[0].size() + fields[1].size() + 2);
        for (std::string_view path = own == "/" ? "" : own;; path = path.substr(0, path.rfind('/'))) {
            groups.push_back({text("{}{}", top, path), version_2});
            if (!path.starts_with('/')) break;
        }
    }
    return groups;
}

}  // namespace

std::vector<CpuQuota> cpu_quotas(const std::string& root) {
    std::vector<CpuQuota> quotas;
    for (const ControlGroup& group : groups_for("cpu", root)) {
        const std::string limit = group.read("cpu.cfs_quota_us", "cpu.max");
        const Count quota = parse_integer(limit.substr(0, limit.find(' '))).value_or(0);  // "max" or -1 for none.
        if (quota <= 0) continue;
        const std::string with_period = group.read("cpu.cfs_period_us", "cpu.max");
        const Count period = parse_integer(split(with_period, ' ').back()).value_or(0);
        struct stat folder{};
        if (period > 0 && stat(group.folder.c_str(), &folder) == 0)
            quotas.push_back({folder.st_ino, divide_up(quota, period)});
    }
    return quotas;
}

std::optional<Count> memory_limit(const std::string& root) {
    constexpr Count unlimited = INT64_MAX / 2;  // Version 1 has no word for it, and shows a number near the largest.
    Count tightest = unlimited;
    for (const ControlGroup& group : groups_for("memory", root))
        tightest =
            std::min(tightest, parse_integer(group.read("memory.limit_in_bytes", "memory.max")).value_or(tightest));
    return tightest < unlimited ? std::optional(tightest) : std::nullopt;
}

Count oom_kills(const std::string& root) {
    for (const ControlGroup& group : groups_for("memory", root)) {
        const std::string events = group.read("memory.oom_control", "memory.events");
        for (const std::string_view event : split(events, '\n')) {
            if (event.starts_with("oom_kill ")) return parse_integer(split(event, ' ').back()).value_or(0);
        }
    }
    return 0;
}

}  // namespace chorus
