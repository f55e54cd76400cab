#include "comm/node_layout.hpp"

namespace chorus {

NodeLayout::NodeLayout(const Group& whole) : whole_(whole) {
    RangeList first_ranks;
    auto latest = numbers_.end();
    Rank rank = 0;
    for (const PeerId member : whole.members) {
        const std::uint64_t node = whole.worker.peers.node_of(member);
        if (latest == numbers_.end() || latest->first != node) latest = numbers_.try_emplace(node, node_count()).first;
        if (latest->second == node_count()) {
            ranks.emplace_back();
            first_ranks.push_back(rank);
        }
        ranks[latest->second].push_back(rank++);
    }
    own_node = node_of(whole.own_rank);
    local = whole.select(ranks[own_node]);
    if (local->own_rank == 0) leaders = whole.select(first_ranks);
}

}  // namespace chorus
