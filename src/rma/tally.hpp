// Completing a fence epoch's short accesses by counting them, where nodes share CPUs. Their ranks' messages take turns
// there, so a confirmation for each rank costs more than the barrier does.
//
// Each rank counts the accesses that it has sent, less those that it has served, and an allreduce of the counts takes
// the place of the barrier. No rank sends more once it is in the fence, so a sum of zero leaves nothing on its way.
#pragma once

#include "comm/comm.hpp"

namespace chorus::rma {

class Tally {
public:
    /// Whether this rank's accesses should be counted. If not, they are confirmed.
    [[nodiscard]] bool pays() const { return pays_; }

    void count_sent() { ++balance_; }
    void count_served() { --balance_; }

    /// Collective. Returns when all that has been counted has taken effect.
    void settle(Comm& comm);

private:
    Count balance_ = 0;
    Count settled_ = 0;  ///< What that was at the last fence.
    Count fences_ = 0;
    bool pays_ = true;
};

}  // namespace chorus::rma
