// The front end's part in a fault-tolerant job: which ranks are left, and what they have yet to be told.
#pragma once

#include "launcher/host/host.hpp"

namespace chorus::launcher {

class Survivors {
public:
    explicit Survivors(const JobSpec& spec) : spec_(spec), states_(spec.placements.size()) {}

    void hear(const Exit& exit);
    void rank_leaves(Rank rank);

    /// Returns the ranks of those hosts that had not ended.
    std::vector<Rank> lose_hosts(std::vector<int> hosts);

    [[nodiscard]] bool orders_due() const { return !deaths_.ranks.empty() || dismissal_due(); }
    void give_orders(Host& hosts);

private:
    enum class State : std::uint8_t { running, leaving, ended };

    [[nodiscard]] bool dismissal_due() const { return leaving_ > 0 && leaving_ + ended_ == std::ssize(states_); }

    const JobSpec& spec_;
    std::vector<State> states_;  ///< By rank.
    Count leaving_ = 0;
    Count ended_ = 0;
    Deaths deaths_;
};

}  // namespace chorus::launcher
