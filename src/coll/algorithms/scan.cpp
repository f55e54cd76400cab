// Scan and exscan. In place, `input` is `result`. Exscan leaves rank 0's result alone.
#include "coll/algorithms/hierarchical.hpp"
#include "coll/operations.hpp"

namespace chorus::coll {
namespace {

enum Inclusion : bool { exclusive, inclusive };

/// The run of ranks that each has combined doubles with every step: ceil(log P) steps of n bytes.
template <Inclusion inclusion>
Task scan_recursive_doubling(Collective coll, Array input, Array result, Reduction op) {
    const ScratchArray incoming(coll.rank() > 0 ? input : Array{});
    const ScratchArray with_own(inclusion == exclusive ? input : Array{});
    const Array running = inclusion == inclusive ? result : Array(with_own);
    copy(input, running);
    for (int distance = 1; distance < coll.size(); distance *= 2) {
        const Rank to = coll.rank() + distance < coll.size() ? coll.rank() + distance : proc_null;
        const Rank from = coll.rank() >= distance ? coll.rank() - distance : proc_null;
        co_await coll.exchange(running, to, incoming, from);
        if (from == proc_null) continue;
        op.combine(incoming, running, running);
        if (inclusion == exclusive) distance == 1 ? copy(incoming, result) : op.combine(incoming, result, result);
    }
}

/// Segments flow up the ranks: P + n / segment steps, and n bytes through each rank.
template <Inclusion inclusion>
Task scan_pipeline(Collective coll, Array input, Array result, Reduction op) {
    const Count step = elements_per_segment(input);
    const Rank to = coll.rank() + 1 < coll.size() ? coll.rank() + 1 : proc_null;
    const ScratchArray incoming(coll.rank() > 0 ? input.part(0, step) : Array{});
    const ScratchArray with_own(inclusion == exclusive && coll.rank() > 0 ? input.part(0, step) : Array{});
    for (Count first = 0; first < input.count; first += step) {
        const Array own = input.part(first, step);
        if (coll.rank() == 0) {
            if (inclusion == inclusive) copy(own, result.part(first, step));
            co_await coll.send(own, to);
            continue;
        }
        const Array before = incoming.part(0, own.count);
        const Array running = inclusion == inclusive ? result.part(first, step) : with_own.part(0, own.count);
        co_await coll.receive(before, coll.rank() - 1);
        op.combine(before, own, running);
        coll.post_send(running, to);
        if (inclusion == exclusive) copy(before, result.part(first, step));
    }
    co_await coll.wait();
}

template <Inclusion inclusion>
constexpr Catalog<Array, Array, Reduction> scan_catalog(std::string_view name) {
    // clang-format off
    return {name, common_size, {
        {"self", Provider::self, scan_pipeline<inclusion>},
        {"hierarchical", Provider::hierarchical, inclusion == inclusive ? scan_hierarchical : exscan_hierarchical,
         {.when = [](RuleInput s) { return s.bytes < segment_bytes * s.ranks / 4; }, .needs_consecutive_ranks = true}},
        {"pipeline", Provider::general, scan_pipeline<inclusion>,
         {.when = [](RuleInput s) { return s.ranks <= 3 || s.oversubscribed || s.bytes >= segment_bytes * s.ranks / 4; }}},
        {"recursive_doubling", Provider::general, scan_recursive_doubling<inclusion>, {.reproducible = true}},
    }};
    // clang-format on
}

}  // namespace

constinit const Catalog<Array, Array, Reduction> scan = scan_catalog<inclusive>("scan");
constinit const Catalog<Array, Array, Reduction> exscan = scan_catalog<exclusive>("exscan");

}  // namespace chorus::coll
