// The hierarchical collectives that move data.
#include "coll/algorithms/hierarchical.hpp"

#include "coll/algorithms/steps.hpp"

namespace chorus::coll {
namespace {

/// Blocks of one size, as a gather or scatter passes them between the nodes' leaders: packed, with the same room for
/// every node, so that the leaders may use any algorithm.
class NodeBlocks {
public:
    NodeBlocks(const Collective& coll, Count size, Rank root)
        : nodes(nodes_of(coll)),
          roots_node(nodes.layout.node_of(root)),
          roots_leader(nodes.layout.first_ranks[roots_node]),
          size_(size),
          room_(size * nodes.layout.most_ranks),
          has_all_(coll.rank() == root || coll.rank() == roots_leader),
          memory_(has_all_        ? room_ * nodes.layout.node_count()
                  : nodes.leaders ? room_
                                  : 0) {
        if (nodes.layout.fewest_ranks < nodes.layout.most_ranks)
            std::fill_n(memory_.data(), memory_.size(), std::byte{});
    }

    /// Only at the root and its leader.
    [[nodiscard]] Buffer all() const { return bytes_of_all(memory_); }
    [[nodiscard]] Blocks by_node() const { return {all(), room_}; }
    void for_each_block(auto visit) const {
        for (int node = 0; node < nodes.layout.node_count(); ++node) {
            int place = 0;
            for (const Rank rank : nodes.layout.ranks()[node]) visit(rank, Blocks(by_node()[node], size_)[place++]);
        }
    }

    /// Only at a leader.
    [[nodiscard]] Buffer of_own_node() const { return has_all_ ? by_node()[nodes.layout.own_node] : all(); }
    [[nodiscard]] Blocks by_local_rank() const { return {of_own_node(), size_}; }

    [[nodiscard]] SelectionKey rank_key() const { return {.bytes = size_}; }
    [[nodiscard]] SelectionKey node_key() const { return {.bytes = room_}; }

    const Nodes& nodes;
    const int roots_node;
    const Rank roots_leader;

private:
    Count size_;
    Count room_;
    bool has_all_;
    Scratch memory_;
};

/// All the blocks as one stretch of memory, if that is how they lie, node by node. Else empty.
Buffer as_one_stretch(const Blocks& all, const NodeLayout& layout) {
    const std::byte* start = all[0].data();
    Count size = 0;
    for (const RangeList& node : layout.ranks()) {
        for (const Rank rank : node) {
            const Buffer block = all[rank];
            if (!block.empty() && (!block.contiguous() || block.data() != displace(start, size))) return {};
            size += block.size();
        }
    }
    return {start, size};
}

}  // namespace

Task bcast_hierarchical(Collective coll, Buffer data, Rank root) {
    const Nodes& nodes = nodes_of(coll);
    const Rank local_root = nodes.local->group->rank_of((*coll.comm().group)[root]);
    const Count length = segment_across(nodes.layout);
    const Blocks segments(data, length);
    const auto within = [=, &nodes](bool wanted, Count number, Rank from) {
        const Buffer segment = segments[static_cast<int>(number)];
        return wanted ? step(coll, nodes.local, bcast, {.bytes = segment.size()}, segment, from) : Task();
    };
    const bool starts_here = local_root != undefined;
    return overlap_levels(
        coll, divide_up(data.size(), length), false,
        [=](Count number) { return within(starts_here && local_root > 0, number, local_root); },
        [=, &nodes](const Collective& on, Count number) {
            const Buffer segment = segments[static_cast<int>(number)];
            return step(on, nodes.leaders, bcast, {.bytes = segment.size()}, segment, nodes.layout.node_of(root));
        },
        [=](Count number) { return within(!starts_here || local_root == 0, number, 0); });
}

Task gather_hierarchical(Collective coll, Buffer own, Blocks all, Rank root) {
    const NodeBlocks blocks(coll, own.size(), root);
    std::array steps{step(coll, blocks.nodes.local, gather, blocks.rank_key(), own, blocks.by_local_rank(), 0),
                     step(coll, blocks.nodes.leaders, gather, blocks.node_key(), blocks.of_own_node(), blocks.by_node(),
                          blocks.roots_node)};
    for (Task& task : steps) co_await complete(coll, &task);
    if (root != blocks.roots_leader && coll.rank() == blocks.roots_leader) co_await coll.send(blocks.all(), root);
    if (coll.rank() != root) co_return;
    if (root != blocks.roots_leader) co_await coll.receive(blocks.all(), blocks.roots_leader);
    blocks.for_each_block([&](Rank rank, const Buffer& block) { coll.copy_own(block, all[rank]); });
}

Task scatter_hierarchical(Collective coll, Blocks all, Buffer own, Rank root) {
    const NodeBlocks blocks(coll, coll.rank() == root ? all[root].size() : own.size(), root);
    // In place, the root's block is in the send buffer, which may not even be writable.
    const Scratch unwanted(coll.rank() == root && own == all[root] ? own.size() : 0);
    std::array steps{step(coll, blocks.nodes.leaders, scatter, blocks.node_key(), blocks.by_node(),
                          blocks.of_own_node(), blocks.roots_node),
                     step(coll, blocks.nodes.local, scatter, blocks.rank_key(), blocks.by_local_rank(),
                          unwanted.size() > 0 ? bytes_of_all(unwanted) : own, 0)};
    if (coll.rank() == root) blocks.for_each_block([&](Rank rank, const Buffer& block) { copy(all[rank], block); });
    if (root != blocks.roots_leader && coll.rank() == root) co_await coll.send(blocks.all(), blocks.roots_leader);
    if (root != blocks.roots_leader && coll.rank() == blocks.roots_leader) co_await coll.receive(blocks.all(), root);
    for (Task& task : steps) co_await complete(coll, &task);
}

Task allgather_hierarchical(Collective coll, Buffer own, Blocks all) {
    // The blocks travel packed, node by node.
    const Nodes& nodes = nodes_of(coll);
    const NodeLayout& layout = nodes.layout;
    const Buffer in_place = as_one_stretch(all, layout);
    const Scratch scratch(in_place.empty() ? all.total_size(coll.size()) : 0);
    const Buffer packed = in_place.empty() ? bytes_of_all(scratch) : in_place;
    PoolVector<Buffer> by_node;  // These two are only for leaders.
    PoolVector<Buffer> on_node;
    Count end = 0;
    for (int node = 0; nodes.leaders && node < layout.node_count(); ++node) {
        const Count start = end;
        for (const Rank rank : layout.ranks()[node]) {
            if (node == layout.own_node) on_node.push_back(packed.slice(end, all[rank].size()));
            end += all[rank].size();
        }
        by_node.push_back(packed.slice(start, end - start));
    }

    const SelectionKey mean_node{.bytes = packed.size() / layout.node_count()};
    const Buffer of_node = nodes.leaders ? by_node[layout.own_node] : Buffer();
    std::array steps{step(coll, nodes.local, gatherv, {}, own, Blocks(on_node.data()), 0),
                     step(coll, nodes.leaders, allgatherv, mean_node, of_node, Blocks(by_node.data())),
                     step(coll, nodes.local, bcast, {.bytes = packed.size()}, packed, 0)};
    for (Task& task : steps) co_await complete(coll, &task);
    if (!in_place.empty()) co_return;
    for (Buffer rest = packed; const RangeList& node : layout.ranks()) {
        for (const Rank rank : node) copy(std::exchange(rest, rest.after(all[rank].size())), all[rank]);
    }
}

}  // namespace chorus::coll
