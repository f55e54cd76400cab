#include "comm/node_layout.hpp"

namespace chorus {

NodeLayout::NodeLayout(const Group& whole) : whole_(whole) {
    RangeList first_ranks;
    const AddressVector& peers = whole.worker.peers;
    for (const RangeList::Range& range : whole.members.ranges()) {
        for (int place = 0, run = 0; place < range.count; place += run) {
            run = peers.run_on_node(range, place);
            const auto [entry, is_new] = numbers_.try_emplace(peers.node_of(range.at(place)), node_count());
            if (is_new) {
                ranks.emplace_back();
                first_ranks.push_back(range.index + place);
            }
            consecutive &= entry->second == node_count() - 1;
            ranks[entry->second].append(range.index + place, run);
        }
    }
    fewest_ranks = std::ranges::min_element(ranks, {}, &RangeList::size)->size();
    most_ranks = std::ranges::max_element(ranks, {}, &RangeList::size)->size();
    oversubscribed = peers.compete_for_cpus(whole[0], whole[ranks.back()[0]]);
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
