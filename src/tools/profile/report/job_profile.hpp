// The profiles of a job's ranks, added up as they arrive. In a large job, only the totals are kept for each rank, and
// the rest for each group of neighbours.
#pragma once

#include <map>

#include "tools/profile/records.hpp"

namespace chorus::launcher {

struct JobProfile {
    /// By the first rank of a group.
    template <class T>
    using ByGroup = std::map<Rank, T>;

    /// Operation, algorithm, provider, communicator and its size.
    using AlgorithmKey = std::tuple<std::string, std::string, std::string, std::string, int>;

    explicit JobProfile(int job_size) : group_size(profile_group_size(job_size)) {}

    void add(const Profile& profile);

    /// For the next agent up, whose JobProfile adds it.
    [[nodiscard]] Profile packed() const;

    /// The ranks are scripts, and go on to another MPI program, whose clock starts again.
    void next_program();

    [[nodiscard]] Rank group_of(Rank rank) const { return rank - rank % group_size; }

    int group_size;
    std::map<Rank, RankTimes> ranks;  ///< Those that have reported.
    std::map<Rank, Nanoseconds> in_earlier_programs;
    std::map<std::tuple<std::string, CallStack>, ByGroup<SiteTotals>> sites;
    ByGroup<ByGroup<Traffic>> traffic;  ///< From, and to.
    std::vector<Count> message_sizes;
    std::vector<Count> collective_sizes;
    std::map<AlgorithmKey, AlgorithmUse> algorithms;
};

}  // namespace chorus::launcher
