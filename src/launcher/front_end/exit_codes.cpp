#include "launcher/front_end/exit_codes.hpp"

#include "base/text.hpp"

namespace chorus::launcher {

std::string ExitCodes::list(const JobMap& map) const {
    Words by_host(map.hosts.size());
    for (Rank rank = 0; const Placement placement : map.spec.placements) {
        const auto status = statuses_.find(rank++);
        std::string& codes = by_host[placement.host];
        codes += codes.empty() ? "" : ",";
        codes += status != statuses_.end() ? std::to_string(status->second) : "-";
    }
    std::string line = "exit codes:";
    for (const Destination& host : map.hosts) line += text(" [{}] {}", host.name, by_host[host.number]);
    return line;
}

}  // namespace chorus::launcher
