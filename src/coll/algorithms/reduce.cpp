// Reduce. In place, `input` is `result`; away from the root, `result` is not used.
#include "coll/algorithms/hierarchical.hpp"
#include "coll/algorithms/trees.hpp"
#include "coll/operations.hpp"
#include "coll/shm/shared_reduction.hpp"

namespace chorus::coll {

/// The root takes in each array in turn, from the last rank down: P - 1 steps of n bytes.
Task reduce_linear(Collective coll, Array input, Array result, Reduction op, Rank root) {
    if (coll.rank() != root) {
        co_await coll.send(input, root);
        co_return;
    }
    const Rank last = coll.size() - 1;
    const ScratchArray saved(input.base == result.base && root != last ? input : Array{});
    const ScratchArray incoming(last > 1 || root != 0 ? input : Array{});
    copy(input, saved);
    const Array own = saved.count > 0 ? Array(saved) : input;
    Array partial = root == last ? own : result;
    if (root != last) co_await coll.receive(result, last);
    for (Rank rank = last - 1; rank >= 0; --rank, partial = result) {
        if (rank != root) co_await coll.receive(incoming, rank);
        op.combine(rank == root ? own : Array(incoming), partial, result);
    }
    copy(partial, result);
}

/// ceil(log P) steps of n bytes. To keep rank order, a tree for a non-commutative operation is rooted at rank 0.
Task reduce_binomial(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Rank top = op.commutative() ? root : 0;
    const BinomialTree tree(coll, top);
    const ScratchArray incoming(tree.span() > 1 ? input : Array{});
    const ScratchArray workspace(tree.span() > 1 && coll.rank() != root ? input : Array{});
    const Array total = coll.rank() == root ? result : Array(workspace);
    Array partial = input;
    for (int distance = 1; distance < tree.span(); distance *= 2, partial = total) {
        co_await coll.receive(incoming, coll.right(distance));
        op.combine(partial, incoming, total);
    }
    co_await coll.send(partial, tree.is_root() && top != root ? root : tree.parent());
    if (coll.rank() == root && top != root) co_await coll.receive(result, top);
    if (coll.rank() == root && top == root) copy(partial, result);
}

Task swap_group_totals(Collective coll, Array input, Array result, Reduction op) {
    const ScratchArray total(coll.rank() == 0 ? input : Array{});
    co_await reduce_binomial(coll.local(), input, total, op, 0);
    if (coll.rank() == 0) co_await coll.exchange(total, 0, result, 0);
}

namespace {

/// About log4 P steps, in each of which a rank takes in up to 3n bytes.
template <class Tree>
Task reduce_up(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Tree tree(coll, root);
    const ScratchArray incoming(!tree.children.empty() ? input : Array{});
    const ScratchArray workspace(!tree.children.empty() && coll.rank() != root ? input : Array{});
    const Array total = coll.rank() == root ? result : Array(workspace);
    Array partial = input;
    for (const Rank child : tree.children) {
        co_await coll.receive(incoming, child);
        op.combine(partial, incoming, total);
        partial = total;
    }
    co_await coll.send(partial, tree.parent);
    if (coll.rank() == root) copy(partial, result);
}

/// Segments flow down a chain: P + n / segment steps, and n bytes through each rank. To keep rank order, the chain for
/// a non-commutative operation ends at rank 0.
Task reduce_pipeline(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Count step = elements_per_segment(input);
    const bool is_root = coll.rank() == root;
    const Rank end = op.commutative() ? root : 0;
    const Rank from = coll.right(1) != end ? coll.right(1) : proc_null;
    const Rank to = coll.rank() != end ? coll.left(1) : is_root ? proc_null : root;
    const ScratchArray workspace(input.part(0, 2 * step));
    for (Count first = 0; first < input.count; first += step) {
        const Array own = input.part(first, step);
        // Two halves, so that one can leave while the other fills.
        const Array total = workspace.part(first % (2 * step), own.count);
        co_await coll.receive(total, from);
        from != proc_null ? op.combine(own, total, total) : copy(own, total);
        coll.post_send(total, to);
        if (to == proc_null) copy(total, result.part(first, step));
        if (is_root && root != end) co_await coll.receive(result.part(first, step), end);
    }
    co_await coll.wait();
}

/// Each rank combines one part, and sends it to the root: P steps, and 2n bytes through the root.
Task reduce_scatter_gather(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Partition parts = Partition::even(input.count, coll.size());
    const ScratchArray own(parts.of(input, coll.rank()));
    const PoolVector<Buffer> all = parts.buffers(result, coll.rank() == root ? coll.size() : 0);
    co_await reduce_scatter_pairwise(coll, input, own, op, parts);
    co_await gather_linear(coll, own, Blocks(all.data()), root);
}

/// Up a tree to rank 0 of the sending group, and across.
Task reduce_inter(Collective coll, Array input, Array result, Reduction op, Rank root) {
    if (root == chorus::root) coll.post_receive(result, 0);
    if (root < 0) co_return;
    const ScratchArray total(coll.rank() == 0 ? input : Array{});
    co_await reduce_binomial(coll.local(), input, total, op, 0);
    co_await coll.send(total, root);
}

}  // namespace

// clang-format off
constinit const Catalog<Array, Array, Reduction, Rank> reduce{"reduce", common_size, {
    {"self", Provider::self, reduce_linear},
    {"shared", Provider::shared, reduce_shared,
     {.when = [](RuleInput s) { return s.bytes > 16 * KiB || (s.oversubscribed && s.ranks > 4); }}},
    {"levels", Provider::shared, reduce_up<LevelTree>,
     {.when = [](RuleInput s) { return s.level_by_level; }, .needs_commutative_op = true}},
    {"hierarchical", Provider::hierarchical, reduce_hierarchical, {.needs_commutative_op = true}},
    {"linear", Provider::general, reduce_linear,
     {.when = [](RuleInput s) { return s.few_ranks; }}},
    {"pipeline", Provider::general, reduce_pipeline, {.when = on_request}},
    {"reduce_scatter_gather", Provider::general, reduce_scatter_gather,
     {.when = [](RuleInput s) { return !s.oversubscribed && s.bytes >= 16 * KiB * s.ranks; }}},
    {"knomial", Provider::general, reduce_up<KnomialTree>, {.when = short_and_far, .needs_commutative_op = true}},
    {"binomial", Provider::general, reduce_binomial, {.reproducible = true}},
    {"inter", Provider::inter, reduce_inter},
}};
// clang-format on

}  // namespace chorus::coll
