#include "launcher/placement/universe.hpp"

#include "base/error.hpp"
#include "launcher/common/words.hpp"
#include "launcher/tree/logins.hpp"
#include "os/system.hpp"
#include "runtime/slot_variables.hpp"

namespace chorus::launcher {
namespace {

/// Half of the kernel's limit for a variable. Hosts that do not fit get no spawned ranks.
constexpr std::size_t longest_list = 64 * KiB;

/// Such as "0-3,8".
std::string in_ranges(const std::vector<Rank>& ranks) {
    std::string list;
    for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
        while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
        list += text("{}{}{}", first == 0 ? "" : ",", ranks[first], last == first ? "" : text("-{}", ranks[last]));
    }
    return list;
}

}  // namespace

Universe::Universe(const HostList& hosts, const JobMap& map, const HostChoice& choice) {
    if (!is_batch_system(map.method.launcher)) launcher_ = map.method.launcher;
    std::vector<Count> ranks(map.hosts.size());
    for (const Placement placement : map.spec.placements) ++ranks[placement.host];
    std::map<int, std::size_t> places;  // Of the hosts that have ranks, which may go by several names.
    for (const HostEntry& host : hosts) {
        const std::optional<int> number = choice.known_number_of(host.name);
        const std::size_t place = number ? places.try_emplace(*number, hosts_.size()).first->second : hosts_.size();
        // On another host, "localhost" would mean that one.
        const bool is_own = number ? *number == map.own_host : choice.is_this_machine(host.name);
        const bool renamed = is_own && (map.method.launcher != "slurm" || host.name == "localhost");
        if (place == hosts_.size())
            hosts_.push_back({renamed ? host_name() : host.name, 0, number ? ranks[*number] : 0});
        hosts_[place].slots += *host.slots;
    }
}

void Universe::refuse_oversubscription() const {
    for (const Host& host : hosts_) {
        if (host.ranks > host.slots) {
            fail(Err::arg, "{} ranks would run on {}, which has slots for {}, and oversubscribing is turned off",
                 host.ranks, host.name, host.slots);
        }
    }
}

Words Universe::variables(bool is_spawned) const {
    Count size = 0;
    std::string free;
    for (const Host& host : hosts_) {
        const bool has_free = host.slots > host.ranks && free.size() < longest_list;
        size += has_free ? host.slots : host.ranks;
        if (!has_free || hosts_.size() == 1) continue;
        const bool is_ipv6 = host.name.find(':') != std::string::npos;
        const std::size_t start = host.name.find('@') + 1;
        const std::string name =
            is_ipv6 ? text("{}[{}]", host.name.substr(0, start), host.name.substr(start)) : host.name;
        free += text("{}{}:{}", free.empty() ? "" : ",", name, host.slots - host.ranks);
    }
    Words assignments;
    if (!is_spawned) assignments.push_back(text("{}={}", slots_variable, std::min<Count>(size, most_ranks)));
    if (!free.empty() || !value_of_variable(free_slots_variable).empty())
        assignments.push_back(text("{}={}", free_slots_variable, free));
    if (!launcher_.empty() || !value_of_variable(free_slots_launcher_variable).empty())
        assignments.push_back(text("{}={}", free_slots_launcher_variable, launcher_));
    return assignments;
}

Words Universe::describe_slots() const {
    Words lines;
    for (const Host& host : hosts_)
        lines.push_back(text("{} has {} slot{}", host.name, host.slots, host.slots == 1 ? "" : "s"));
    return lines;
}

Words describe_ranks(const JobMap& map) {
    std::map<std::pair<int, int>, std::vector<Rank>> by_host_and_program;
    for (Rank rank = 0; const Placement placement : map.spec.placements)
        by_host_and_program[{placement.host, placement.program}].push_back(rank++);
    Words lines;
    for (const auto& [key, ranks] : by_host_and_program) {
        lines.push_back(text("{} runs {} as rank{} {}", map.hosts[key.first].name,
                             map.spec.programs[key.second].command.front(), ranks.size() == 1 ? "" : "s",
                             in_ranges(ranks)));
    }
    return lines;
}

}  // namespace chorus::launcher
