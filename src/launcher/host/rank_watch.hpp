// A host's part in looking inside a job: it notices when its ranks are quiescent, and puts questions to them.
#pragma once

#include <optional>
#include <set>
#include <span>

#include "launcher/host/rank_starter.hpp"
#include "platform/doorbell.hpp"

namespace chorus::launcher {

class RankWatch {
public:
    explicit RankWatch(const RankStarter& starter)
        : starter_(starter), stalls_(starter.ranks().size(), 0), tests_(stalls_.size()) {}

    void forget(int local_rank) { stalls_[local_rank].reset(); }

    /// Reads a few words for each rank, and disturbs none. Returns something only if it differs from the last time.
    std::optional<Quiescence> look();

    /// The ranks answer with a report, when they next wait or test.
    StatusSamples ask(Question question);

    /// Wakes the ranks if addresses have come that some may be waiting for.
    void announce_addresses();
    void forget_addresses() { addresses_announced_ = 0; }

    /// In a fault-tolerant job. Ranks may be named more than once.
    void announce_deaths(std::span<const Rank> ranks);
    void dismiss();

    /// Whether no rank's start can still depend on another.
    [[nodiscard]] bool all_have_started() const;

    /// Nothing until every rank that still runs has started MPI, since until then a script may stand in its place.
    [[nodiscard]] std::vector<Processes> processes(const std::function<pid_t(int local_rank)>& launched) const;

private:
    /// A rank's empty tests, as of the last look.
    struct Tests {
        std::uint32_t count = 0;
        std::uint32_t work_done = 0;
        int looks_left = 0;  ///< For so long it counts as polling without another.

        /// Whether the rank polls, and does nothing else in MPI.
        bool update(const RankState& state);
    };

    void wake(const RankState& state, bool in_any_case = false);

    const RankStarter& starter_;
    std::vector<std::optional<std::uint64_t>> stalls_;  ///< By local rank, at the last look. Unset after a rank's exit.
    std::vector<Tests> tests_;
    Quiescence quiescence_;
    int addresses_announced_ = 0;
    std::set<Rank> dead_;
    std::span<std::byte> memory_;  ///< The job's, from its first question on.
};

}  // namespace chorus::launcher
