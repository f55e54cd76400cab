// Allreduce. In place, `input` is `result`. Every algorithm gives all ranks the same bits: either one rank computes an
// element and the others copy it, or all compute it from the same operands in the same order.
#include <bit>

#include "coll/algorithms/hierarchical.hpp"
#include "coll/operations.hpp"
#include "coll/shm/shared_reduction.hpp"

namespace chorus::coll {
namespace {

/// The largest power of two of the ranks. The first few stand in for the rank before them as well, keeping rank order.
class Hypercube {
public:
    explicit Hypercube(const Collective& coll)
        : size(static_cast<int>(std::bit_floor<unsigned>(coll.size()))),
          doubled_(coll.size() - size),
          corner_(coll.rank() < 2 * doubled_ ? coll.rank() / 2 : coll.rank() - doubled_) {}

    /// The rank across the dimension `bit`, and whether it comes before this one.
    [[nodiscard]] Rank partner(int bit) const {
        return (corner_ ^ bit) < doubled_ ? 2 * (corner_ ^ bit) + 1 : (corner_ ^ bit) + doubled_;
    }
    [[nodiscard]] bool partner_is_first(int bit) const { return (corner_ & bit) != 0; }
    [[nodiscard]] bool doubled() const { return corner_ < doubled_; }

    const int size;

private:
    int doubled_;
    int corner_;
};

using CubeAlgorithm = Task (*)(Collective, Hypercube, Array input, Array result, Array incoming, Reduction);

/// Runs `algorithm` on the hypercube, with a step before and after it for the ranks that are left out.
template <CubeAlgorithm algorithm>
Task on_hypercube(Collective coll, Array input, Array result, Reduction op) {
    const Hypercube cube(coll);
    if (cube.doubled() && coll.rank() % 2 == 0) {
        co_await coll.send(input, coll.rank() + 1);
        coll.post_receive(result, coll.rank() + 1);
        co_return;
    }
    const ScratchArray incoming(input);
    if (cube.doubled()) {
        co_await coll.receive(incoming, coll.rank() - 1);
        op.combine(incoming, input, result);
        input = result;
    }
    if (cube.size == 1) copy(input, result);
    co_await algorithm(coll, cube, input, result, incoming, op);
    if (cube.doubled()) coll.post_send(result, coll.rank() - 1);
}

/// log P steps of n bytes.
Task recursive_doubling(Collective coll, Hypercube cube, Array input, Array result, Array incoming, Reduction op) {
    for (int bit = 1; bit < cube.size; bit *= 2, input = result) {
        co_await coll.exchange(input, cube.partner(bit), incoming, cube.partner(bit));
        cube.partner_is_first(bit) ? op.combine(incoming, input, result) : op.combine(input, incoming, result);
    }
}

/// Partners each keep half of what they have and combine it, down to a P-th; then the halves come together again.
/// 2 log P steps, and 2n bytes in all.
Task halve_and_double(Collective coll, Hypercube cube, Array input, Array result, Array incoming, Reduction op,
                      int bit) {
    if (bit >= cube.size) co_return;
    const Partition halves = Partition::even(result.count, 2);
    const int kept = cube.partner_is_first(bit) ? 1 : 0;
    const Array own = halves.of(input, kept);
    const Array total = halves.of(result, kept);
    const Array theirs = incoming.part(0, own.count);
    co_await coll.exchange(halves.of(input, 1 - kept), cube.partner(bit), theirs, cube.partner(bit));
    cube.partner_is_first(bit) ? op.combine(theirs, own, total) : op.combine(own, theirs, total);
    co_await halve_and_double(coll, cube, total, total, incoming, op, 2 * bit);
    co_await coll.exchange(total, cube.partner(bit), halves.of(result, 1 - kept), cube.partner(bit));
}

Task reduce_scatter_allgather(Collective coll, Hypercube cube, Array input, Array result, Array incoming,
                              Reduction op) {
    return halve_and_double(coll, cube, input, result, incoming, op, 1);
}

/// Each P-th of the array goes round the ring to be combined, and again to be shared: 2(P - 1) steps, 2n bytes in all.
Task allreduce_ring(Collective coll, Array input, Array result, Reduction op) {
    const Partition parts = Partition::even(input.count, coll.size());
    co_await reduce_scatter_ring(coll, input, parts.of(result, coll.rank()), op, parts);
    const PoolVector<Buffer> all = parts.buffers(result, coll.size());
    co_await allgather_ring(coll, all[coll.rank()], Blocks(all.data()));
}

/// Up a tree and down again: 2 ceil(log P) steps of n bytes, but only 2(P - 1) messages.
Task allreduce_reduce_bcast(Collective coll, Array input, Array result, Reduction op) {
    co_await reduce_binomial(coll, input, result, op, 0);
    co_await bcast_binomial(coll, result, 0);
}

Task allreduce_self(Collective coll, Array input, Array result, Reduction /*op*/) {
    coll.copy_own(input, result);
    return {};
}

Task allreduce_inter(Collective coll, Array input, Array result, Reduction op) {
    co_await swap_group_totals(coll, input, result, op);
    co_await bcast_binomial(coll.local(), result, 0);
}

/// A step costs more where ranks take turns on CPUs, and a hypercube has the fewest if it leaves no rank out.
bool suits_many_steps(RuleInput s) {
    return s.bytes >= (s.oversubscribed && std::has_single_bit<unsigned>(s.ranks) ? 512 : 64) * KiB * s.ranks;
}

}  // namespace

// clang-format off
constinit const Catalog<Array, Array, Reduction> allreduce{"allreduce", common_size, {
    {"self", Provider::self, allreduce_self},
    {"shared", Provider::shared, allreduce_shared},
    {"lanes", Provider::hierarchical, allreduce_in_lanes,
     {.when = [](RuleInput s) { return !s.oversubscribed && s.bytes >= 64 * KiB; }, .needs_commutative_op = true}},
    {"hierarchical", Provider::hierarchical, allreduce_hierarchical, {.needs_commutative_op = true}},
    {"reduce_bcast", Provider::general, allreduce_reduce_bcast,
     {.when = [](RuleInput s) { return s.oversubscribed && s.ranks > 4 && s.bytes <= 64 * KiB; }, .reproducible = true}},
    {"recursive_doubling", Provider::general, on_hypercube<recursive_doubling>,
     {.when = [](RuleInput s) { return s.bytes <= 16 * KiB; }}},
    {"ring", Provider::general, allreduce_ring,
     {.when = suits_many_steps, .needs_commutative_op = true}},
    {"reduce_scatter_allgather", Provider::general, on_hypercube<reduce_scatter_allgather>},
    {"inter", Provider::inter, allreduce_inter},
}};
// clang-format on

}  // namespace chorus::coll
