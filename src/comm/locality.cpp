#include "comm/locality.hpp"

#include <map>
#include <numeric>

namespace chorus {
namespace {

constexpr std::size_t depths = std::tuple_size_v<CpuPlace>;

/// Cuts `ranks` wherever the first `depth` parts of their places change.
std::vector<std::span<const Rank>> runs_in(std::span<const CpuPlace> places, std::span<const Rank> ranks,
                                           std::size_t depth) {
    std::vector<std::span<const Rank>> runs;
    for (auto first = ranks.begin(); first != ranks.end(); first += std::ssize(runs.back())) {
        runs.emplace_back(first, std::find_if(first, ranks.end(), [&](Rank rank) {
                              return !std::equal(places[rank].begin(), places[rank].begin() + depth,
                                                 places[*first].begin());
                          }));
    }
    return runs;
}

/// By socket, NUMA domain and cache. Each of those counts as its lowest rank, which keeps rank order where it can.
std::vector<Rank> near_ranks_together(std::span<const CpuPlace> places) {
    std::vector<std::array<Rank, depths>> keys(places.size());
    for (std::size_t depth = 0; depth < depths; ++depth) {
        std::map<CpuPlace, Rank> lowest;
        for (Rank rank = 0; rank < std::ssize(places); ++rank) {
            CpuPlace part{};
            std::copy_n(places[rank].begin(), depth + 1, part.begin());
            keys[rank][depth] = lowest.try_emplace(part, rank).first->second;
        }
    }
    std::vector<Rank> order(places.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Rank rank) { return keys[rank]; });
    return order;
}

LocalityLevel level_holding(std::span<const CpuPlace> places) {
    auto level = static_cast<int>(LocalityLevel::node);
    for (std::size_t depth = 0; depth < depths; ++depth, --level) {
        const auto is_there = [&](const CpuPlace& place) {
            return place[depth] != 0 && place[depth] == places[0][depth];
        };
        if (!std::ranges::all_of(places, is_there)) break;
    }
    return static_cast<LocalityLevel>(level);
}

}  // namespace

bool Locality::has_levels(const Group& group) {
    return group.size() > largest_team && group.worker.tuning.level_by_level;
}

Locality::Locality(const Group& group) : order(group.size()), positions(group.size()) {
    const Worker& worker = group.worker;
    std::vector<CpuPlace> places;
    for (const PeerId member : group.members)
        places.push_back(worker.job.memory.page->state(worker.shm.local_rank(member)).place);
    level = level_holding(places);
    std::iota(order.begin(), order.end(), 0);
    flat = {order};
    if (has_levels(group)) {
        order = near_ranks_together(places);
        in_rank_order = std::ranges::is_sorted(order);
        add_subtree(places, order, 0);
        if (group.size() > 64 && tree.back().size() > 2) halve_top_team();
        find_domains(places);
    } else {
        tree = by_domain = flat;
    }
    for (int position = 0; position < group.size(); ++position) positions[order[position]] = position;
    if (group.own_rank != undefined) find_own_path(group.own_rank);
}

void Locality::find_own_path(Rank own) {
    std::vector<int> spans(order.size(), 1);  // How many ranks each stands for so far.
    for (const Ranks& team : tree) {
        const int first = positions[team.front()];
        const int end = positions[team.back()] + spans[team.back()];
        spans[team.front()] = end - first;
        if (positions[own] < first || positions[own] >= end) continue;
        std::vector<int>& bounds = own_path.emplace_back();
        for (const Rank member : team) bounds.push_back(positions[member]);
        bounds.push_back(end);
    }
}

/// Its members all read each other's flags, which among four can take nine transfers of cache lines in a row. Two
/// levels of pairs take three, and a large group's path is long enough as it is.
void Locality::halve_top_team() {
    const Ranks top = std::exchange(tree.back(), {tree.back()[0], tree.back()[1]});
    if (top.size() > 3) tree.push_back({top[2], top[3]});
    tree.push_back({top[0], top[2]});
}

/// `ranks` have the first `depth` parts of their places in common. Returns their leader.
Rank Locality::add_subtree(std::span<const CpuPlace> places, std::span<const Rank> ranks, std::size_t depth) {
    Ranks leaders;
    if (depth == depths) {
        leaders.assign(ranks.begin(), ranks.end());
    } else {
        for (const auto run : runs_in(places, ranks, depth + 1)) leaders.push_back(add_subtree(places, run, depth + 1));
    }
    while (leaders.size() > 1) {
        const Ranks members = std::exchange(leaders, {});
        const Count size = divide_up(std::ssize(members), divide_up(std::ssize(members), largest_team));
        for (Count first = 0; first < std::ssize(members); first += size) {
            const Ranks team(members.begin() + first, members.begin() + std::min(first + size, std::ssize(members)));
            leaders.push_back(team.front());
            if (team.size() > 1) tree.push_back(team);
        }
    }
    return leaders.front();
}

/// The domains are the NUMA domains or, if there is only one, the caches. They have to be large enough to save reads.
void Locality::find_domains(std::span<const CpuPlace> places) {
    auto runs = runs_in(places, order, depths - 1);
    if (runs.size() == 1) runs = runs_in(places, order, depths);
    if (runs.size() * 2 > order.size()) runs = {order};
    Ranks leaders;
    for (const auto run : runs) {
        by_domain.emplace_back(run.begin(), run.end());
        leaders.push_back(run.front());
    }
    if (leaders.size() > 1) by_domain.push_back(leaders);
}

}  // namespace chorus
