#include "machine/survivors.hpp"

#include "machine/heap.hpp"
#include "machine/simulation.hpp"

namespace chorus::simulation {

/// The news may overtake frames, or come long after them.
void Survivors::tell_each(const std::function<void(SimulatedRank&)>& tell) {
    const Uncharged uncharged;
    Scheduler& scheduler = simulation_.scheduler;
    const Nanoseconds longest = scheduler.by_chance(0.5) ? microsecond : simulation_.setup.faults.longest_delay;
    for (Rank each = 0; each < simulation_.size(); ++each) {
        SimulatedRank& rank = simulation_.rank(each);
        const auto order = [tell, &rank] {
            tell(rank);
            if (!rank.worker) return;
            rank.worker->doorbell().take_ring();
            rank.wake(rank.worker->doorbell());
        };
        scheduler.queue(orders_.emplace_back(order), scheduler.now() + scheduler.up_to(longest));
    }
}

void Survivors::rank_dies(Rank rank) {
    tell_each([rank](SimulatedRank& other) {
        other.dead_ranks.push_back(rank);
        ++other.job.state->deaths;
    });
    rank_leaves(rank);
}

void Survivors::rank_leaves(Rank rank) {
    if (std::ranges::count(gone_, rank) > 0) return;
    gone_.push_back(rank);
    if (std::ssize(gone_) == simulation_.size()) tell_each([](SimulatedRank& other) { ++other.job.state->dismissals; });
}

}  // namespace chorus::simulation
