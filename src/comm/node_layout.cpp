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
        consecutive &= latest->second == node_count() - 1;
        ranks[latest->second].push_back(rank++);
    }
    fewest_ranks = std::ranges::min_element(ranks, {}, &RangeList::size)->size();
    most_ranks = std::ranges::max_element(ranks, {}, &RangeList::size)->size();
    oversubscribed = whole.worker.peers.compete_for_cpus(whole[0], whole[ranks.back()[0]]);
    own_node = node_of(whole.own_rank);
    local = whole.select(ranks[own_node]);
    if (local->own_rank == 0) lane_ = leaders = whole.select(first_ranks);
}

const Ref<Group>& NodeLayout::lane() const {
    if (lane_) return lane_;
    RangeList members;
    for (const RangeList& node : ranks) members.push_back(node[local->own_rank]);
    return lane_ = whole_.select(members);
}

}  // namespace chorus
