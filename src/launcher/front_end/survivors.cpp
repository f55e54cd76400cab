#include "launcher/front_end/survivors.hpp"

#include <algorithm>

namespace chorus::launcher {

void Survivors::hear(const Exit& exit) {
    const State before = std::exchange(states_[exit.rank], State::ended);
    if (before == State::leaving) --leaving_;
    if (before != State::ended) ++ended_;
    if (exit.survivable) deaths_.ranks.push_back(exit.rank);
}

void Survivors::rank_leaves(Rank rank) {
    if (states_[rank] != State::running) return;
    states_[rank] = State::leaving;
    ++leaving_;
}

std::vector<Rank> Survivors::lose_hosts(std::vector<int> hosts) {
    std::ranges::sort(hosts);
    std::vector<Rank> lost;
    for (Rank rank = 0; rank < std::ssize(states_); ++rank) {
        if (states_[rank] != State::ended && std::ranges::binary_search(hosts, spec_.placements[rank].host))
            lost.push_back(rank);
    }
    deaths_.with_hosts |= !lost.empty();
    return lost;
}

void Survivors::give_orders(Host& hosts) {
    if (!deaths_.ranks.empty()) hosts.obey(std::exchange(deaths_, {}));
    if (!dismissal_due()) return;
    std::ranges::replace(states_, State::leaving, State::running);
    leaving_ = 0;
    hosts.obey(Dismiss{});
}

}  // namespace chorus::launcher
