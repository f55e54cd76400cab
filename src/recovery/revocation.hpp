// Revoking a communicator: telling all its live members, whoever dies meanwhile.
//
// A member that hears of it tells those at distances 2, 4, 8 and so on, so it spreads in logarithmically many steps.
// What makes it certain is the ring: each also tells the next member, and goes on to the one after that for as long as
// the one that it has told dies, or answers that it does not have the communicator and so cannot pass the news on.
#pragma once

#include <map>

#include "comm/comm.hpp"

namespace chorus::recovery {

class Revocations final : public Service {
public:
    static constexpr ServiceId id = ServiceId::revocation;
    explicit Revocations(Worker& worker) : worker_(worker) {}

    /// When it returns, this process's operations on `comm` have been aborted.
    void revoke(const Comm& comm);

private:
    /// It outlives the communicator, because the next member may die at any time.
    struct Ring {
        RangeList members;
        Rank own;
        Rank told;
    };

    void deliver(const Arrival& arrival) override;
    void review_failures() override;
    void spread(const Comm& comm);
    void tell_next(std::uint64_t lineage, Ring& ring);

    Worker& worker_;
    std::map<std::uint64_t, Ring> rings_;  ///< By lineage.
};

}  // namespace chorus::recovery
