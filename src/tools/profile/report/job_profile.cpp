#include "tools/profile/report/job_profile.hpp"

#include <functional>

namespace chorus::launcher {
namespace {

/// Every few ranks of a large job may have a communicator with a name of its own. Past this, names are dropped.
constexpr std::size_t most_named_algorithm_uses = 1000;

void add_sizes(std::vector<Count>& sums, const std::vector<Count>& more) {
    sums.resize(std::max(sums.size(), more.size()));
    std::ranges::transform(more, sums, sums.begin(), std::plus());
}

JobProfile::AlgorithmKey key_of(const AlgorithmUse& use) {
    return {use.operation, use.algorithm, use.provider, use.comm, use.ranks};
}

}  // namespace

void JobProfile::add(const Profile& profile) {
    for (const RankTimes& more : profile.ranks) {
        RankTimes& times = ranks[more.rank];
        times = {more.rank, in_earlier_programs[more.rank] + more.elapsed, times.in_mpi + more.in_mpi,
                 times.waiting + more.waiting, more.cut_short};
    }
    std::vector<ByGroup<SiteTotals>*> found(profile.sites.size());
    for (const SiteRow& row : profile.rows) {
        if (found.at(row.site) == nullptr) {
            CallSite site = profile.sites.at(row.site);
            found[row.site] = &sites[{std::move(site.call), std::move(site.stack)}];
        }
        (*found[row.site])[row.group].add(row.totals);
    }
    for (const Traffic& more : profile.traffic) {
        const auto [entry, is_new] = traffic[more.from].try_emplace(more.to, more);
        if (!is_new) entry->second.add(more);
    }
    add_sizes(message_sizes, profile.message_sizes);
    add_sizes(collective_sizes, profile.collective_sizes);

    for (AlgorithmUse use : profile.algorithms) {
        if (group_size > 1 && algorithms.size() >= most_named_algorithm_uses && !algorithms.contains(key_of(use)))
            use.comm.clear();
        const auto [entry, is_new] = algorithms.try_emplace(key_of(use), use);
        if (!is_new) entry->second.add(use.calls, use.least, use.most);
    }
}

Profile JobProfile::packed() const {
    Profile sum{.message_sizes = message_sizes, .collective_sizes = collective_sizes};
    for (const auto& [rank, times] : ranks) sum.ranks.push_back(times);
    std::vector<CallSite> listed;
    for (const auto& [site, by_group] : sites) {
        for (const auto& [group, totals] : by_group)
            sum.rows.push_back({static_cast<int>(listed.size()), group, totals});
        listed.push_back(std::make_from_tuple<CallSite>(site));
    }
    sum.sites = PackedSites(listed);
    for (const auto& [from, by_group] : traffic) {
        for (const auto& [to, one] : by_group) sum.traffic.push_back(one);
    }
    for (const auto& [key, use] : algorithms) sum.algorithms.push_back(use);
    return sum;
}

void JobProfile::next_program() {
    for (const auto& [rank, times] : ranks) in_earlier_programs[rank] = times.elapsed;
}

}  // namespace chorus::launcher
