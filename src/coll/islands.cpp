#include "coll/islands.hpp"

#include <unordered_map>

namespace chorus {

Islands::Islands(const Comm& whole) {
    std::unordered_map<std::uint64_t, int> numbers;
    std::vector<Rank> first_ranks;
    for (Rank rank = 0; rank < whole.size(); ++rank) {
        const auto [entry, is_new] = numbers.emplace(island_of((*whole.group)[rank]), members.size());
        if (is_new) {
            members.emplace_back();
            first_ranks.push_back(rank);
        }
        std::vector<Rank>& island = members[entry->second];
        places.push_back({entry->second, static_cast<Rank>(island.size())});
        island.push_back(rank);
    }
    const Context lineage = whole.context(Channel::collective);
    const int island = places[whole.rank()].island;
    home = make<Comm>(mix(lineage, 1 + island), whole.group->select(members[island]));
    if (home->rank() == 0) leaders = make<Comm>(mix(lineage, 0), whole.group->select(first_ranks));
}

}  // namespace chorus
