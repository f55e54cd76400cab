// Reduce-scatter, with equal parts or any. In place, `result` is the start of `input`.
#include "coll/algorithms/hierarchical.hpp"
#include "coll/operations.hpp"
#include "coll/shm/shared_reduction.hpp"

namespace chorus::coll {

/// Each part goes straight to its rank: P - 1 steps, and n bytes in all.
Task reduce_scatter_pairwise(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    // Parts arrive from rank - 1 down to 0, and then from the last rank down. Each run has its own total, to keep
    // order.
    const Array own = parts.of(input, coll.rank());
    const ScratchArray incoming(own);
    const ScratchArray up_to_here(own);
    const ScratchArray after_here(own);
    const Rank last = coll.size() - 1;
    Array lower = own;
    for (int step = 1; step < coll.size(); ++step) {
        const Rank from = coll.left(step);
        const Array landing = from == last ? after_here : incoming;
        co_await coll.exchange(parts.of(input, coll.right(step)), coll.right(step), landing, from);
        if (from < coll.rank()) {
            op.combine(incoming, lower, up_to_here);
            lower = up_to_here;
        } else if (from != last) {
            op.combine(incoming, after_here, after_here);
        }
    }
    coll.rank() != last ? op.combine(lower, after_here, result) : copy(lower, result);
}

/// For a commutative operation. Each part goes round the ring, and ends at its rank: P - 1 steps, and n bytes in all.
Task reduce_scatter_ring(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    const Array longest = input.part(0, parts.longest(input, coll.size()));
    const ScratchArray incoming(longest);
    const ScratchArray outgoing(longest);
    Array sum = parts.of(input, coll.left(1));
    for (int step = 1; step < coll.size(); ++step) {
        const Array own = parts.of(input, coll.left(step + 1));
        co_await coll.exchange(sum, coll.right(1), incoming.part(0, own.count), coll.left(1));
        // In place, the result may overlap this rank's own operand.
        sum = (step + 1 == coll.size() && result.base != input.base ? result : Array(outgoing)).part(0, own.count);
        op.combine(incoming.part(0, own.count), own, sum);
    }
    copy(sum, result);
}

namespace {

/// Rank 0 has the `total`, and deals it out.
Task scatter_total(Collective coll, Array total, Array result, Partition parts) {
    const PoolVector<Buffer> all = parts.buffers(total, coll.rank() == 0 ? coll.size() : 0);
    co_await scatter_linear(coll, Blocks(all.data()), result, 0);
}

/// Up a tree to rank 0, and out from there: ceil(log P) + 1 steps of n bytes.
Task reduce_then_scatter(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    const ScratchArray total(coll.rank() == 0 ? input : Array{});
    co_await reduce_binomial(coll, input, total, op, 0);
    co_await scatter_total(coll, total, result, parts);
}

Task reduce_scatter_inter(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    const ScratchArray total(coll.rank() == 0 ? input : Array{});
    co_await swap_group_totals(coll, input, total, op);
    co_await scatter_total(coll.local(), total, result, parts);
}

constexpr Catalog<Array, Array, Reduction, Partition> reduce_scatter_catalog(std::string_view name) {
    // clang-format off
    return {name, common_size, {
        {"self", Provider::self, reduce_scatter_pairwise},
        {"shared", Provider::shared, reduce_scatter_shared,
         {.when = [](RuleInput s) { return s.ranks <= 128; }}},
        {"hierarchical", Provider::hierarchical, reduce_scatter_hierarchical,
         {.when = [](RuleInput s) { return s.bytes < 8 * KiB * s.ranks; }, .needs_consecutive_ranks = true}},
        {"pairwise", Provider::general, reduce_scatter_pairwise,
         {.when = [](RuleInput s) { return s.ranks == 2 || s.bytes >= (s.oversubscribed ? 64 : 8) * KiB * s.ranks; }}},
        {"reduce_scatterv", Provider::general, reduce_then_scatter, {.reproducible = true}},
        {"inter", Provider::inter, reduce_scatter_inter},
    }};
    // clang-format on
}

}  // namespace

constinit const Catalog<Array, Array, Reduction, Partition> reduce_scatter = reduce_scatter_catalog("reduce_scatter");
constinit const Catalog<Array, Array, Reduction, Partition> reduce_scatter_block =
    reduce_scatter_catalog("reduce_scatter_block");

}  // namespace chorus::coll
