#include "io/two_phase.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace chorus {
namespace {

/// Reading the holes too is not worth it if they are this many times the data.
constexpr Count sparsest_read = 16;

/// The first rank of each node, then the second, and so on.
std::vector<Rank> by_turns_of_nodes(const Group& group) {
    std::unordered_map<std::uint64_t, int> seen;
    std::vector<int> local_ranks;
    for (const PeerId member : group.members) local_ranks.push_back(seen[group.worker.peers.node_of(member)]++);
    std::vector<Rank> ranks(group.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    std::ranges::sort(ranks, {}, [&](Rank rank) { return std::pair(local_ranks[rank], rank); });
    return ranks;
}

}  // namespace

Contribution<TwoPhase::Need> TwoPhase::report(const Region& rest, ErrorCode error) {
    return {rest.empty() ? Need() : Need{rest.start(), rest.end(), rest.size(), rest.blocks()}, error};
}

TwoPhase::Need TwoPhase::total() const {
    Need all;
    for (const auto& [need, error] : needs_) {
        all = {std::min(all.start, need.start), std::max(all.end, need.end), all.bytes + need.bytes,
               all.blocks + need.blocks};
    }
    return all;
}

bool TwoPhase::worthwhile(Direction direction) const {
    const Need all = total();
    const Count span = all.end - all.start;
    const bool all_ascend = all.end < Region::farthest;
    // In atomic mode each rank locks its own region. And where regions overlap much, aggregators would hold each copy.
    if (all.bytes == 0 || !all_ascend || atomicity_.on() || all.bytes / 2 > std::max(span, hints_.buffer_size))
        return false;
    const FileHints::Aggregation wish = hints_.aggregation(direction);
    if (wish != FileHints::Aggregation::automatic) return wish == FileHints::Aggregation::enable;
    int busy = 0;
    double own_spans = 0;
    for (const auto& [need, error] : needs_) {
        if (need.bytes == 0) continue;
        ++busy;
        own_spans += static_cast<double>(need.end - need.start);
    }
    if (busy == 1 || all.bytes / all.blocks >= hints_.large_block) return false;
    return direction == Direction::write ||
           (span / sparsest_read <= all.bytes && own_spans > static_cast<double>(hints_.cheap_span * all.bytes));
}

TwoPhase::Shares TwoPhase::next_shares() const {
    const Need all = total();
    const Count unit = std::min(hints_.alignment, hints_.buffer_size);
    const Count start = all.start / unit * unit;
    const Count even = round_up(divide_up(all.end - start, hints_.aggregators), unit);
    return {start, std::min(even, hints_.buffer_size / unit * unit)};
}

// Every rank knows every need, so both sides of a portion expect it without being told, even if it turns out empty.

std::vector<Portion> TwoPhase::own_portions(const Shares& shares, Transfer rest) const {
    std::vector<Portion> portions;
    for (Count share = 0; share < hints_.aggregators; ++share) {
        if (!shares.meets(share, needs_[team_.rank()].value)) continue;
        const Region part = rest.region.before(shares.end_of(share));
        Portion& portion = portions.emplace_back(Portion{.partner = candidates_[share], .stretches = part.stretches()});
        portion.label = {std::ssize(portion.stretches), part.size()};
        portion.data = rest.data.first(part.size());
        rest.advance(part.size(), part.size());
    }
    return portions;
}

std::vector<Portion> TwoPhase::expected_portions(const Shares& shares) const {
    const Count share = std::ranges::find(candidates_, team_.rank()) - candidates_.begin();
    std::vector<Portion> portions;
    for (Rank rank = 0; rank < team_.size() && share < hints_.aggregators; ++rank) {
        if (shares.meets(share, needs_[rank].value)) portions.push_back({rank});
    }
    return portions;
}

/// A failure is only noted in `error`, so that no rank is left waiting for this one's messages.
Task TwoPhase::round(Collective coll, Transfer& transfer, ErrorCode& error) {
    const bool writing = transfer.direction == Direction::write;
    const Shares shares = next_shares();
    std::vector<Portion> own = own_portions(shares, transfer);
    std::vector<Portion> others = expected_portions(shares);
    for (const Portion& portion : others) coll.post_receive(bytes_of(portion.label), portion.partner);
    for (const Portion& portion : own) coll.post_send(bytes_of(portion.label), portion.partner);
    co_await coll.wait();

    // An aggregator uses its own contiguous data where it lies.
    const Rank direct = transfer.data.contiguous() ? coll.rank() : proc_null;
    Count bytes = 0;
    for (const Portion& portion : others) bytes += portion.label.bytes;
    Buffer room(packed_.take(bytes), bytes);
    for (Portion& portion : others) {
        portion.stretches.resize(portion.label.stretches);
        portion.data = portion.partner == direct ? std::ranges::find(own, direct, &Portion::partner)->data
                                                 : room.first(portion.label.bytes);
        room = room.after(portion.label.bytes);
        coll.post_receive(bytes_of_all(portion.stretches), portion.partner);
        if (writing && portion.partner != direct) coll.post_receive(portion.data, portion.partner);
    }
    for (const Portion& portion : own) {
        coll.post_send(bytes_of_all(portion.stretches), portion.partner);
        if (writing && portion.partner != direct) coll.post_send(portion.data, portion.partner);
    }
    co_await coll.wait();

    error = attempt([&] { aggregate(storage_, transfer.direction, others, image_); });
    if (!writing) {
        for (const Portion& portion : own) {
            coll.post_receive(bytes_of(portion.moved), portion.partner);
            if (portion.partner != direct) coll.post_receive_up_to(portion.data, portion.partner);
        }
        for (const Portion& portion : others) {
            coll.post_send(bytes_of(portion.moved), portion.partner);
            if (portion.partner == direct || portion.data.empty()) continue;
            portion.moved > 0 ? coll.post_send(portion.data.first(portion.moved), portion.partner)
                              : coll.post_signal(portion.partner);
        }
        co_await coll.wait();
    }
    for (const Portion& portion : own)
        transfer.advance(portion.data.size(), writing ? portion.data.size() : portion.moved);
}

Task TwoPhase::run(Schedule& schedule, Transfer& transfer, ErrorCode error) {
    co_await team_.exchange(schedule, report(transfer.region, error), needs_);
    const bool aggregated = worthwhile(transfer.direction);
    if (aggregated && candidates_.empty()) candidates_ = by_turns_of_nodes(*team_.comm->group);
    const auto alone = [&] { transfer_alone(storage_, transfer); };
    while (total().bytes > 0) {
        if (aggregated) {
            co_await round(team_.next_step(schedule), transfer, error);
        } else {
            co_await atomicity_.run(schedule, alone, error);
        }
        co_await team_.exchange(schedule, report(transfer.region, error), needs_);
    }
}

}  // namespace chorus
