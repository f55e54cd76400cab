#include "launcher/placement/slots.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/error.hpp"
#include "launcher/common/words.hpp"

namespace chorus::launcher {

Slots::Slots(HostList hosts, int per_host) : hosts_(std::move(hosts)) {
    std::erase_if(hosts_, [](const HostEntry& host) { return host.slots == 0; });
    if (hosts_.empty()) fail(Err::arg, "none of the hosts has a slot");
    if (per_host == 0) return;
    std::map<std::string, int> mentions;
    std::erase_if(hosts_, [&](const HostEntry& host) { return mentions[host.name]++ > 0; });
    for (HostEntry& host : hosts_) host.slots = per_host;
}

int Slots::total() const {
    Count sum = 0;
    for (const HostEntry& host : hosts_) sum += host.slots.value_or(1);
    return static_cast<int>(std::min<Count>(sum, most_ranks));
}

HostNames Slots::deal(int ranks, int per_turn) const {
    HostNames dealt;
    std::vector<int> taken(hosts_.size());
    // Where no slots are given, neighbouring ranks stay together, since they tend to talk most.
    const bool evenly = std::ranges::none_of(hosts_, [](const HostEntry& host) { return host.slots.has_value(); });
    const int size = static_cast<int>(hosts_.size());
    // The ranks that are left over go to the first hosts, but not all to one that is mentioned several times in a row.
    const bool spreads_rest = evenly && ranks > size && std::ssize(merged(hosts_, 1)) < size;
    const auto even_share = [&](int i) {
        const auto before = [&](Count mention) { return divide_up(mention * ranks, size); };
        return static_cast<int>(spreads_rest ? before(i + 1) - before(i) : (ranks + size - 1 - i) / size);
    };
    std::vector<int> unfilled(size);  // The hosts that have not reached their max_slots.
    std::iota(unfilled.begin(), unfilled.end(), 0);
    for (Count round = 1; std::ssize(dealt) < ranks; ++round) {
        std::erase_if(unfilled, [&](int i) { return taken[i] == hosts_[i].max_slots; });
        if (unfilled.empty())
            fail(Err::arg, "{} ranks are asked for, but max_slots allows only {}", ranks, dealt.size());
        const auto room_on = [&](int i) {
            const int slots = evenly ? even_share(i) : hosts_[i].slots.value_or(1);
            const Count most = std::min<Count>(slots * round, hosts_[i].max_slots.value_or(most_ranks));
            return std::min(most - taken[i], ranks - std::ssize(dealt));
        };
        // Full hosts drop out, so that many small ones are not visited again for each rank of a large one.
        for (std::vector<int> free = unfilled; !free.empty();) {
            for (const int i : free) {
                const Count count = std::min<Count>(room_on(i), per_turn);
                dealt.insert(dealt.end(), count, hosts_[i].name);
                taken[i] += static_cast<int>(count);
            }
            std::erase_if(free, [&](int i) { return room_on(i) == 0; });
        }
    }
    return dealt;
}

HostNames in_turns(const HostNames& dealt, int per_turn) {
    struct Mention {
        int turn;
        std::size_t host;
        std::string_view name;
    };
    std::map<std::string_view, std::pair<std::size_t, int>> seen;  // Each host's number, and its mentions so far.
    std::vector<Mention> mentions;
    for (const std::string_view name : dealt) {
        auto& [host, count] = seen.try_emplace(name, seen.size(), 0).first->second;
        mentions.push_back({count++ / per_turn, host, name});
    }
    std::ranges::sort(mentions, {}, [](const Mention& mention) { return std::pair(mention.turn, mention.host); });
    HostNames names(mentions.size());
    std::ranges::transform(mentions, names.begin(), &Mention::name);
    return names;
}

HostList merged(const HostList& hosts, int otherwise) {
    HostList once;
    std::map<std::string_view, std::size_t> places;
    for (const HostEntry& host : hosts) {
        const auto [place, is_new] = places.try_emplace(host.name, once.size());
        HostEntry& sum = is_new ? once.emplace_back(HostEntry{host.name, 0, 0}) : once[place->second];
        sum.slots = std::min(*sum.slots + host.slots.value_or(otherwise), most_ranks);
        sum.max_slots = std::min(*sum.max_slots + host.max_slots.value_or(most_ranks), most_ranks);
    }
    return once;
}

}  // namespace chorus::launcher
