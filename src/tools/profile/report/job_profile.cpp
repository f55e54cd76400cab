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

void JobProfile::add(Rank rank, const RankProfile& profile) {
    RankTimes& times = ranks[rank];
    times.elapsed = times.in_earlier_programs + profile.elapsed;
    times.cut_short = profile.cut_short;
    for (std::size_t i = 0; i < profile.sites.size(); ++i) {
        const SiteTotals& totals = profile.totals.at(i);
        if (totals.calls == 0) continue;
        times.in_mpi += totals.time;
        times.waiting += totals.waiting;
        CallSite site = profile.sites.at(i);
        sites[{std::move(site.call), std::move(site.stack)}][group_of(rank)].add(totals);
    }

    ByGroup<Traffic>& sent = traffic[group_of(rank)];
    for (const Traffic& more : profile.traffic) sent[group_of(more.to)].add(more);
    add_sizes(message_sizes, profile.message_sizes);
    add_sizes(collective_sizes, profile.collective_sizes);

    for (AlgorithmUse use : profile.algorithms) {
        if (group_size > 1 && algorithms.size() >= most_named_algorithm_uses && !algorithms.contains(key_of(use)))
            use.comm.clear();
        const auto [entry, is_new] = algorithms.try_emplace(key_of(use), use);
        if (!is_new) entry->second.add(use.calls, use.least, use.most);
    }
}

void JobProfile::next_program() {
    for (auto& [rank, times] : ranks) times.in_earlier_programs = times.elapsed;
}

}  // namespace chorus::launcher
