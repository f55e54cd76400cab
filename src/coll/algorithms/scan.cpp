// Scan and exscan. In place, `input` is `result`. Exscan leaves rank 0's result alone.
#include <deque>

#include "coll/algorithms/steps.hpp"
#include "coll/shm/shared_area.hpp"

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

/// The first rank works out every result: two steps, and 2(P - 1)n bytes at that rank. With `nodes`, it is the first of
/// each, and those leaders find out in between what comes before their nodes.
template <Inclusion inclusion>
Task scan_at_first_rank(Collective whole, Array input, Array result, Reduction op, const Nodes* nodes) {
    const Collective coll = nodes != nullptr ? whole.step_on(*nodes->local) : whole;
    if (coll.rank() > 0) {
        co_await coll.exchange(input, 0, result, 0);
        co_return;
    }
    std::deque<ScratchArray> totals;  // Up to each rank.
    copy(input, totals.emplace_back(input));
    for (Rank rank = 1; rank < coll.size(); ++rank) {
        co_await coll.receive(totals.emplace_back(input), rank);
        op.combine(totals[rank - 1], totals[rank], totals[rank]);
    }
    const ScratchArray before(nodes != nullptr ? input : Array{});
    if (nodes != nullptr) {
        Task across = step(whole, nodes->leaders, exscan, key_for(input, op), totals.back(), before, op);
        co_await complete(whole, &across);
    }
    if (whole.rank() > 0) {
        for (const Array& total : totals) op.combine(before, total, total);
    }
    for (Rank rank = coll.size() - 1; rank > 0; --rank)
        coll.post_send(totals[inclusion == inclusive ? rank : rank - 1], rank);
    co_await coll.wait();
    if (inclusion == inclusive || whole.rank() > 0) copy(inclusion == inclusive ? totals.front() : before, result);
}

template <Inclusion inclusion>
Task scan_linear(Collective coll, Array input, Array result, Reduction op) {
    return scan_at_first_rank<inclusion>(coll, input, result, op, nullptr);
}

/// Each leader gets its node's total, and the leaders find what comes before each node. Meanwhile each node scans.
template <Inclusion inclusion>
Task scan_by_node(Collective coll, Array input, Array result, Reduction op) {
    const Nodes& nodes = nodes_of(coll);
    const bool follows_others = nodes.layout.own_node > 0;
    const ScratchArray total(nodes.leaders ? input : Array{});
    const ScratchArray within(input);
    const ScratchArray before(input);
    const SelectionKey key = key_for(input, op);
    std::array steps{step(coll, nodes.local, reduce, key, input, total, op, 0),
                     step(coll, nodes.local, inclusion == inclusive ? scan : exscan, key, input, within, op),
                     step(coll, nodes.leaders, exscan, key, total, before, op),
                     follows_others ? step(coll, nodes.local, bcast, {.bytes = key.bytes}, before, 0) : Task()};
    for (Task& task : steps) co_await complete(coll, &task);
    const bool has_within = inclusion == inclusive || !nodes.leaders;
    if (follows_others && has_within) {
        op.combine(before, within, result);
    } else if (follows_others || has_within) {
        copy(follows_others ? before : within, result);
    }
}

/// A few ranks with short arrays are better served by their leader alone: each sends one message, and waits once.
template <Inclusion inclusion>
Task scan_hierarchical(Collective coll, Array input, Array result, Reduction op) {
    const Nodes& nodes = nodes_of(coll);
    if (nodes.local->size() > Locality::largest_team || Buffer(input).size() > KiB)
        return scan_by_node<inclusion>(coll, input, result, op);
    return scan_at_first_rank<inclusion>(coll, input, result, op, &nodes);
}

/// Each rank reads the inputs of those before it: one barrier, and up to P times n bytes.
template <Inclusion inclusion>
Task scan_in_area(Collective coll, Array input, Array result, Reduction op) {
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Count size = Buffer(input).size();
    area.fill(area.own_cell(size), input);
    co_await area.barrier(coll, size);
    area.check_note(coll, coll.left(1), size);
    const int count = coll.rank() + (inclusion == inclusive ? 1 : 0);
    if (count == 0) co_return;
    const ScratchArray total(input);
    const ScratchArray next(input);
    for (Rank rank = 0; rank < count; ++rank) {
        Buffer(rank == 0 ? total : next).unpack(area.cell(rank, size));
        if (rank > 0) op.combine(total, next, total);
    }
    copy(total, result);
}

template <Inclusion inclusion>
Task scan_shared(Collective coll, Array input, Array result, Reduction op) {
    const Count size = Buffer(input).size();
    if (size > SharedArea::large_cell) return scan_pipeline<inclusion>(coll, input, result, op);
    return in_shared_area(coll, size, scan_in_area<inclusion>, scan_pipeline<inclusion>, input, result, op);
}

/// Where ranks take turns on CPUs, a chain has the fewest messages, but may need a round of turns for each link.
bool suits_turns(RuleInput s) { return s.oversubscribed && (s.ranks <= 8 || s.bytes > 32 * KiB); }

template <Inclusion inclusion>
constexpr Catalog<Array, Array, Reduction> scan_catalog(std::string_view name) {
    // clang-format off
    return {name, common_size, {
        {"self", Provider::self, scan_pipeline<inclusion>},
        {"shared", Provider::shared, scan_shared<inclusion>,
         {.when = [](RuleInput s) { return s.oversubscribed && s.ranks > 3 && s.bytes <= 8 * KiB; }}},
        {"hierarchical", Provider::hierarchical, scan_hierarchical<inclusion>,
         {.when = [](RuleInput s) { return s.bytes < segment_bytes * s.ranks / 4; }, .needs_consecutive_ranks = true}},
        {"linear", Provider::general, scan_linear<inclusion>,
         {.when = [](RuleInput s) { return s.few_nodes_share_cores() && s.bytes <= KiB; }}},
        {"pipeline", Provider::general, scan_pipeline<inclusion>,
         {.when = [](RuleInput s) { return s.ranks <= 3 || suits_turns(s) || s.bytes >= segment_bytes * s.ranks / 4; }}},
        {"recursive_doubling", Provider::general, scan_recursive_doubling<inclusion>, {.reproducible = true}},
    }};
    // clang-format on
}

}  // namespace

constinit const Catalog<Array, Array, Reduction> scan = scan_catalog<inclusive>("scan");
constinit const Catalog<Array, Array, Reduction> exscan = scan_catalog<exclusive>("exscan");

}  // namespace chorus::coll
