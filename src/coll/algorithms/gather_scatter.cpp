// Gather and scatter, which mirror each other.
#include <numeric>

#include "coll/algorithms/hierarchical.hpp"
#include "coll/algorithms/trees.hpp"
#include "coll/operations.hpp"
#include "coll/shm/shared_area.hpp"

namespace chorus::coll {
namespace {

/// One step, with P - 1 messages to the root, and no extra copy.
[[gnu::flatten]] Task start_gather(Collective coll, Buffer own, Blocks all, Rank root) {
    if (coll.rank() == root) {
        for (int step = 1; step < coll.size(); ++step) coll.post_receive_up_to(all[coll.right(step)], coll.right(step));
        coll.copy_own(own, all[root]);
    } else {
        coll.post_send(own, root);
    }
    return {};
}

/// One step, with P - 1 messages from the root, and no extra copy.
[[gnu::flatten]] Task start_scatter(Collective coll, Blocks all, Buffer own, Rank root) {
    if (coll.rank() == root) {
        for (int step = 1; step < coll.size(); ++step) coll.post_send(all[coll.right(step)], coll.right(step));
        coll.copy_own(all[root], own);
    } else {
        coll.post_receive_up_to(own, root);
    }
    return {};
}

/// The blocks of a rank's subtree, packed one after another, its own first.
class Subtree {
public:
    Subtree(const Collective& coll, Rank root, Count own_size) : tree(coll, root), sizes_(tree.span(), own_size) {}

    /// Where blocks differ in size, the sizes travel ahead of them by the same route.
    [[nodiscard]] Buffer sizes(int distance = 0) const {
        return bytes_of_all(std::span(sizes_).subspan(distance, ranks_under(distance)));
    }
    void set_size(int distance, Count size) { sizes_[distance] = size; }

    void allocate() {
        ends_.resize(sizes_.size() + 1);
        std::partial_sum(sizes_.begin(), sizes_.end(), ends_.begin() + 1);
        packed_ = Scratch(ends_.back());
    }

    /// Those of the child at `distance` and its descendants, or all.
    [[nodiscard]] Buffer blocks(int distance = 0) const { return range(distance, ranks_under(distance)); }
    [[nodiscard]] Buffer block(int distance) const { return range(distance, 1); }

    const BinomialTree tree;

private:
    [[nodiscard]] int ranks_under(int distance) const {
        return distance == 0 ? tree.span() : tree.span_of_child(distance);
    }
    [[nodiscard]] Buffer range(int first, int count) const {
        return bytes_of_all(packed_).slice(ends_[first], ends_[first + count] - ends_[first]);
    }

    PoolVector<Count> sizes_;
    PoolVector<Count> ends_;
    Scratch packed_;
};

/// ceil(log P) messages to the root, but a block is copied at every level.
template <Sizing sizing>
Task gather_binomial(Collective coll, Buffer own, Blocks all, Rank root) {
    Subtree subtree(coll, root, own.size());
    const BinomialTree& tree = subtree.tree;
    if (sizing == no_common_size) {
        for (int distance = 1; distance < tree.span(); distance *= 2)
            coll.post_receive(subtree.sizes(distance), coll.right(distance));
        co_await coll.wait();
        coll.post_send(subtree.sizes(), tree.parent());
    }
    subtree.allocate();
    copy(own, subtree.block(0));
    for (int distance = 1; distance < tree.span(); distance *= 2)
        coll.post_receive(subtree.blocks(distance), coll.right(distance));
    co_await coll.wait();
    co_await coll.send(subtree.blocks(), tree.parent());
    for (int step = 0; tree.is_root() && step < coll.size(); ++step)
        coll.copy_own(subtree.block(step), all[coll.right(step)]);
}

/// ceil(log P) messages from the root, but a block is copied at every level.
template <Sizing sizing>
Task scatter_binomial(Collective coll, Blocks all, Buffer own, Rank root) {
    Subtree subtree(coll, root, own.size());
    const BinomialTree& tree = subtree.tree;
    for (int step = 0; tree.is_root() && step < coll.size(); ++step)
        subtree.set_size(step, all[coll.right(step)].size());
    if (sizing == no_common_size) co_await coll.receive(subtree.sizes(), tree.parent());
    subtree.allocate();
    for (int step = 0; tree.is_root() && step < coll.size(); ++step) copy(all[coll.right(step)], subtree.block(step));
    co_await coll.receive(subtree.blocks(), tree.parent());
    for (int distance = tree.farthest_child(); distance > 0; distance /= 2) {
        if (sizing == no_common_size) coll.post_send(subtree.sizes(distance), coll.right(distance));
        coll.post_send(subtree.blocks(distance), coll.right(distance));
    }
    // In place, the root's block is in the send buffer, which may not even be writable.
    if (!tree.is_root() || own != all[root]) coll.copy_own(subtree.block(0), own);
    co_await coll.wait();
}

Count block_size(const Collective& coll, const Buffer& own, const Blocks& all, Rank root) {
    return coll.rank() == root ? all[root].size() : own.size();
}

/// About log4 P steps, and one message from each cache, NUMA domain and socket, but a block is copied at every level.
Task gather_by_levels(Collective coll, Buffer own, Blocks all, Rank root) {
    const LevelTree tree(coll, root);
    const Count size = own.size();
    const Scratch scratch((tree.own.end - tree.own.first) * size);
    const auto packed = [&](LevelTree::Stretch ranks) {
        return bytes_of_all(scratch).slice((ranks.first - tree.own.first) * size, (ranks.end - ranks.first) * size);
    };
    const auto block_of = [&](Rank rank) {
        return packed({tree.locality.positions[rank], tree.locality.positions[rank] + 1});
    };
    for (std::size_t child = 0; child < tree.children.size(); ++child)
        coll.post_receive(packed(tree.of_children[child]), tree.children[child]);
    copy(own, block_of(coll.rank()));
    co_await coll.wait();
    co_await coll.send(packed(tree.own), tree.parent);
    for (Rank rank = 0; coll.rank() == root && rank < coll.size(); ++rank) coll.copy_own(block_of(rank), all[rank]);
}

/// The others fill their cells while the root empties the last ones: one barrier for each cell's worth of a block.
Task gather_in_area(Collective coll, Buffer own, Blocks all, Rank root) {
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Count size = block_size(coll, own, all, root);
    for (Count offset = 0; offset < size; offset += SharedArea::large_cell) {
        if (coll.rank() != root) area.fill(area.own_cell(size), own.slice(offset, SharedArea::large_cell));
        const SharedArea::Barrier arrived = area.barrier(coll, size);
        if (coll.rank() == root && offset == 0) coll.copy_own(own, all[root]);
        co_await arrived;
        for (int step = 1; coll.rank() == root && step < coll.size(); ++step) {
            const Rank from = coll.right(step);
            area.check_note(coll, from, size);
            all[from].slice(offset, SharedArea::large_cell).unpack(area.cell(from, size));
        }
    }
}

Task gather_shared(Collective coll, Buffer own, Blocks all, Rank root) {
    return in_shared_area(coll, block_size(coll, own, all, root), gather_in_area, gather_linear, own, all, root);
}

Task gather_inter(Collective coll, Buffer own, Blocks all, Rank root) {
    for (Rank rank = 0; root == chorus::root && rank < coll.size(); ++rank) coll.post_receive_up_to(all[rank], rank);
    if (root >= 0) coll.post_send(own, root);
    return {};
}

Task scatter_inter(Collective coll, Blocks all, Buffer own, Rank root) {
    for (Rank rank = 0; root == chorus::root && rank < coll.size(); ++rank) coll.post_send(all[rank], rank);
    if (root >= 0) coll.post_receive_up_to(own, root);
    return {};
}

/// Where ranks share CPUs, each rendezvous costs task switches. Cells spare those, while they fit in the caches. The
/// blocks of a few ranks are eager anyway.
bool rendezvous_is_slow(RuleInput s) {
    return s.oversubscribed && s.ranks > 8 && s.bytes > max_payload && s.bytes * s.ranks <= 2 * MiB;
}

/// A tree pays only when the root's time goes on the number of messages rather than their bytes. It would also pay
/// on a few nodes, but unlike `linear` it does not let a block have more room than it needs.
bool many_short_blocks(RuleInput s) { return !s.oversubscribed && s.ranks > 32 && s.bytes <= KiB; }

}  // namespace

Task gather_linear(Collective coll, Buffer own, Blocks all, Rank root) {
    co_await start_gather(coll, own, all, root);
    co_await coll.wait();
}

Task scatter_linear(Collective coll, Blocks all, Buffer own, Rank root) {
    co_await start_scatter(coll, all, own, root);
    co_await coll.wait();
}

// clang-format off
constinit const Catalog<Buffer, Blocks, Rank> gather{"gather", common_size, {
    {"self", Provider::self, start_gather},
    {"shared", Provider::shared, gather_shared, {.when = rendezvous_is_slow}},
    {"levels", Provider::shared, gather_by_levels,
     {.when = [](RuleInput s) { return s.level_by_level && many_short_blocks(s); }}},
    {"hierarchical", Provider::hierarchical, gather_hierarchical, {.when = many_short_blocks}},
    {"binomial", Provider::general, gather_binomial<common_size>, {.when = many_short_blocks}},
    {"linear", Provider::general, start_gather},
    {"inter", Provider::inter, gather_inter},
}};

constinit const Catalog<Buffer, Blocks, Rank> gatherv{"gatherv", no_common_size, {
    {"self", Provider::self, start_gather},
    {"binomial", Provider::general, gather_binomial<no_common_size>, {.when = on_request}},
    {"linear", Provider::general, start_gather},
    {"inter", Provider::inter, gather_inter},
}};

constinit const Catalog<Blocks, Buffer, Rank> scatter{"scatter", common_size, {
    {"self", Provider::self, start_scatter},
    {"hierarchical", Provider::hierarchical, scatter_hierarchical, {.when = many_short_blocks}},
    {"binomial", Provider::general, scatter_binomial<common_size>, {.when = many_short_blocks}},
    {"linear", Provider::general, start_scatter},
    {"inter", Provider::inter, scatter_inter},
}};

constinit const Catalog<Blocks, Buffer, Rank> scatterv{"scatterv", no_common_size, {
    {"self", Provider::self, start_scatter},
    {"binomial", Provider::general, scatter_binomial<no_common_size>, {.when = on_request}},
    {"linear", Provider::general, start_scatter},
    {"inter", Provider::inter, scatter_inter},
}};
// clang-format on

}  // namespace chorus::coll
