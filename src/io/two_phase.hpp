// Collective reads and writes. In each round, a few ranks (the aggregators) take a share of the file each, and move
// all ranks' bytes in it. A round starts at the lowest offset that any rank has left, so empty parts cost nothing.
#pragma once

#include "io/aggregation.hpp"
#include "io/atomicity.hpp"
#include "io/hints.hpp"
#include "io/team.hpp"
#include "io/transfer.hpp"

namespace chorus {

class TwoPhase : Pinned {
public:
    TwoPhase(const Team& team, Storage& storage, Atomicity& atomicity, const FileHints& hints)
        : team_(team), storage_(storage), atomicity_(atomicity), hints_(hints) {}

    /// The call has come to the front of the team's queue. With an `error` on any rank, nothing is moved. A failure is
    /// every rank's.
    Task run(Schedule& schedule, Transfer& transfer, ErrorCode error);

private:
    /// What one rank has left to move, or all of them.
    struct Need {
        Count start = Region::farthest;
        Count end = 0;
        Count bytes = 0;
        Count blocks = 0;
    };

    /// The aggregators' shares in one round, which lie side by side.
    struct Shares {
        Count start;
        Count width;

        [[nodiscard]] Count end_of(Count share) const { return start + (share + 1) * width; }
        [[nodiscard]] bool meets(Count share, const Need& need) const {
            return need.start < end_of(share) && need.end > end_of(share - 1);
        }
    };

    static Contribution<Need> report(const Region& rest, ErrorCode error);
    [[nodiscard]] Need total() const;
    [[nodiscard]] bool worthwhile(Direction direction) const;
    [[nodiscard]] Shares next_shares() const;
    [[nodiscard]] std::vector<Portion> own_portions(const Shares& shares, Transfer rest) const;
    [[nodiscard]] std::vector<Portion> expected_portions(const Shares& shares) const;
    Task round(Collective coll, Transfer& transfer, ErrorCode& error);

    const Team& team_;
    Storage& storage_;
    Atomicity& atomicity_;
    const FileHints& hints_;
    std::vector<Rank> candidates_;  ///< The aggregators are the first of these, which are listed at the first need.
    Contributions<Need> needs_;
    Workspace packed_;
    Workspace image_;
};

}  // namespace chorus
