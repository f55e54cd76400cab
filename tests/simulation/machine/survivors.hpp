// The launcher's part in a fault-tolerant job: telling the ranks of deaths, and letting them leave.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "machine/scheduler.hpp"

namespace chorus::simulation {

class SimulatedRank;
class Simulation;

class Survivors : Pinned {
public:
    explicit Survivors(Simulation& simulation) : simulation_(simulation) {}

    void rank_dies(Rank rank);
    void rank_leaves(Rank rank);

private:
    struct Order final : Event {
        explicit Order(std::function<void()> action) : action(std::move(action)) {}
        void happen() override { action(); }
        std::function<void()> action;
    };

    void tell_each(const std::function<void(SimulatedRank&)>& tell);

    Simulation& simulation_;
    std::deque<Order> orders_;
    std::vector<Rank> gone_;  ///< They have died, or are leaving.
};

}  // namespace chorus::simulation
