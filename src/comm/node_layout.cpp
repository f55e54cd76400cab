#include "comm/node_layout.hpp"

#include <numeric>

namespace chorus {
namespace {

/// Calls visit(node, first, count, stride) for ranges of ranks that are on one node, in the order of their first ranks.
void for_each_range(const Group& group, auto visit) {
    const AddressVector& peers = group.worker.peers;
    for (const RangeList::Range& range : group.members.ranges()) {
        if (const int round = peers.round_of(range); round > 0) {
            const int cycle = round / std::gcd(round, range.stride);
            for (int place = 0; place < std::min(cycle, range.count); ++place)
                visit(peers.node_of(range.at(place)), range.index + place, (range.count - place - 1) / cycle + 1,
                      cycle);
            continue;
        }
        for (int place = 0, run = 0; place < range.count; place += run) {
            run = peers.run_on_node(range, place);
            visit(peers.node_of(range.at(place)), range.index + place, run, 1);
        }
    }
}

}  // namespace

NodeLayout::NodeLayout(const Group& whole) : whole_(whole) {
    const AddressVector& peers = whole.worker.peers;
    const std::uint64_t here = peers.node_of(whole[whole.own_rank]);
    std::vector<int> sizes;
    for_each_range(whole, [&](std::uint64_t node, Rank first, int count, int stride) {
        const auto [entry, is_new] = numbers_.try_emplace(node, node_count());
        if (is_new) {
            first_ranks.push_back(first);
            sizes.push_back(0);
        }
        consecutive &= entry->second == node_count() - 1 && (count == 1 || stride == 1);
        sizes[entry->second] += count;
        if (node == here) ranks_here.append(first, count, stride);
    });
    fewest_ranks = std::ranges::min(sizes);
    most_ranks = std::ranges::max(sizes);
    oversubscribed = peers.compete_for_cpus(whole[0], whole[first_ranks[node_count() - 1]]);
    own_node = numbers_.at(here);
    local = whole.select(ranks_here);
    if (local->own_rank == 0) lane_ = leaders = whole.select(first_ranks);
}

const std::vector<RangeList>& NodeLayout::ranks() const {
    if (!ranks_.empty()) return ranks_;
    std::vector<RangeList> ranks(node_count());
    for_each_range(whole_, [&](std::uint64_t node, Rank first, int count, int stride) {
        ranks[numbers_.at(node)].append(first, count, stride);
    });
    return ranks_ = std::move(ranks);
}

const Ref<Group>& NodeLayout::lane() const {
    if (lane_) return lane_;
    std::vector<int> passed(node_count());
    std::vector<Rank> at_place(node_count());
    for_each_range(whole_, [&](std::uint64_t node, Rank first, int count, int stride) {
        const int number = numbers_.at(node);
        const int place = local->own_rank - std::exchange(passed[number], passed[number] + count);
        if (place >= 0 && place < count) at_place[number] = first + place * stride;
    });
    return lane_ = whole_.select(RangeList(at_place));
}

}  // namespace chorus
