#include "coll/nodes.hpp"

#include <unordered_map>

namespace chorus {

Nodes::Nodes(const Comm& whole) {
    std::unordered_map<std::uint64_t, int> numbers;
    std::vector<Rank> first_ranks;
    for (Rank rank = 0; rank < whole.size(); ++rank) {
        const auto [entry, is_new] = numbers.emplace(whole.worker.peers.node_of((*whole.group)[rank]), members.size());
        if (is_new) {
            members.emplace_back();
            first_ranks.push_back(rank);
        }
        std::vector<Rank>& node = members[entry->second];
        places.push_back({entry->second, static_cast<Rank>(node.size())});
        node.push_back(rank);
    }
    const Context lineage = whole.context(Channel::collective);
    const int node = places[whole.rank()].node;
    local = make<Comm>(mix(lineage, 1 + node), whole.group->select(members[node]));
    if (local->rank() == 0) leaders = make<Comm>(mix(lineage, 0), whole.group->select(first_ranks));
}

}  // namespace chorus
