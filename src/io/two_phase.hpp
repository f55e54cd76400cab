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
    /// Bounds on the offsets that all ranks have left to move.
    struct Extent {
        Count start = 0;
        Count end = 0;
    };

    /// Sums over all ranks. They only guide a choice, and as doubles cannot overflow.
    struct Totals {
        double bytes;
        double blocks;
        double spans;
        double busy_ranks;
    };

    Task find_extent(Schedule& schedule, const Region& rest, ErrorCode error);
    [[nodiscard]] bool worthwhile(Direction direction, const Totals& all) const;
    [[nodiscard]] std::vector<Portion> own_portions(Transfer rest) const;
    Task round(Collective coll, Transfer& transfer, ErrorCode& error);

    const Team& team_;
    Storage& storage_;
    Atomicity& atomicity_;
    const FileHints& hints_;
    std::vector<Rank> aggregators_;  ///< They are listed at the first need.
    Extent left_;
    Workspace packed_;
    Workspace image_;
};

}  // namespace chorus
