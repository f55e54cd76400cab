#include "io/two_phase.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace chorus {
namespace {

/// Reading the holes too is not worth it if they are this many times the data.
constexpr Count sparsest_read = 16;

}  // namespace

TwoPhase::TwoPhase(const Team& team, Storage& storage, Atomicity& atomicity, const Tuning& tuning)
    : team_(team), storage_(storage), atomicity_(atomicity), tuning_(tuning), candidates_(team.size()) {
    std::unordered_map<std::uint64_t, int> seen;
    std::vector<int> place_on_island;
    for (const PeerId member : team.comm->group->members) place_on_island.push_back(seen[island_of(member)]++);
    std::iota(candidates_.begin(), candidates_.end(), 0);
    std::ranges::sort(candidates_, {}, [&](Rank rank) { return std::pair(place_on_island[rank], rank); });
}

Report<TwoPhase::Need> TwoPhase::report(const Region& rest, ErrorCode error) {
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
    if (all.bytes == 0 || !all_ascend || atomicity_.on() || all.bytes / 2 > std::max(span, tuning_.buffer_size))
        return false;
    const Tuning::Aggregation wish = tuning_.aggregation(direction);
    if (wish != Tuning::Aggregation::automatic) return wish == Tuning::Aggregation::enable;
    int busy = 0;
    double own_spans = 0;
    for (const auto& [need, error] : needs_) {
        if (need.bytes == 0) continue;
        ++busy;
        own_spans += static_cast<double>(need.end - need.start);
    }
    if (busy == 1 || all.bytes / all.blocks >= tuning_.large_block) return false;
    return direction == Direction::write ||
           (span / sparsest_read <= all.bytes && own_spans > static_cast<double>(tuning_.cheap_span * all.bytes));
}

TwoPhase::Shares TwoPhase::next_shares() const {
    const Need all = total();
    const Count unit = std::min(tuning_.alignment, tuning_.buffer_size);
    const Count start = all.start / unit * unit;
    const Count even = round_up(divide_up(all.end - start, tuning_.aggregators), unit);
    return {start, std::min(even, tuning_.buffer_size / unit * unit)};
}

// Every rank knows every need, so both sides of a parcel expect it without being told, even if it turns out empty.

std::vector<Parcel> TwoPhase::own_parcels(const Shares& shares, Transfer rest) const {
    std::vector<Parcel> parcels;
    for (Count share = 0; share < tuning_.aggregators; ++share) {
        if (!shares.meets(share, needs_[team_.rank()].value)) continue;
        const Region part = rest.region.before(shares.end_of(share));
        Parcel& parcel = parcels.emplace_back(Parcel{.partner = candidates_[share], .stretches = part.stretches()});
        parcel.label = {std::ssize(parcel.stretches), part.size()};
        parcel.data = rest.data.first(part.size());
        rest.advance(part.size(), part.size());
    }
    return parcels;
}

std::vector<Parcel> TwoPhase::expected_parcels(const Shares& shares) const {
    const Count share = std::ranges::find(candidates_, team_.rank()) - candidates_.begin();
    std::vector<Parcel> parcels;
    for (Rank rank = 0; rank < team_.size() && share < tuning_.aggregators; ++rank) {
        if (shares.meets(share, needs_[rank].value)) parcels.push_back({rank});
    }
    return parcels;
}

/// A failure is only noted in `error`, so that no rank is left waiting for this one's messages.
Task TwoPhase::round(Collective coll, Transfer& transfer, ErrorCode& error) {
    const bool writing = transfer.direction == Direction::write;
    const Shares shares = next_shares();
    std::vector<Parcel> own = own_parcels(shares, transfer);
    std::vector<Parcel> others = expected_parcels(shares);
    for (const Parcel& parcel : others) coll.post_receive(bytes_of(parcel.label), parcel.partner);
    for (const Parcel& parcel : own) coll.post_send(bytes_of(parcel.label), parcel.partner);
    co_await coll.wait();

    // An aggregator uses its own contiguous data where it lies.
    const Rank direct = transfer.data.contiguous() ? coll.rank() : proc_null;
    Count bytes = 0;
    for (const Parcel& parcel : others) bytes += parcel.label.bytes;
    Buffer room(packed_.take(bytes), bytes);
    for (Parcel& parcel : others) {
        parcel.stretches.resize(parcel.label.stretches);
        parcel.data = parcel.partner == direct ? std::ranges::find(own, direct, &Parcel::partner)->data
                                               : room.first(parcel.label.bytes);
        room = room.after(parcel.label.bytes);
        coll.post_receive(bytes_of_all(parcel.stretches), parcel.partner);
        if (writing && parcel.partner != direct) coll.post_receive(parcel.data, parcel.partner);
    }
    for (const Parcel& parcel : own) {
        coll.post_send(bytes_of_all(parcel.stretches), parcel.partner);
        if (writing && parcel.partner != direct) coll.post_send(parcel.data, parcel.partner);
    }
    co_await coll.wait();

    error = attempt([&] { aggregate(storage_, transfer.direction, others, image_); });
    if (!writing) {
        for (const Parcel& parcel : own) {
            coll.post_receive(bytes_of(parcel.moved), parcel.partner);
            if (parcel.partner != direct) coll.post_receive_up_to(parcel.data, parcel.partner);
        }
        for (const Parcel& parcel : others) {
            coll.post_send(bytes_of(parcel.moved), parcel.partner);
            if (parcel.partner == direct || parcel.data.empty()) continue;
            parcel.moved > 0 ? coll.post_send(parcel.data.first(parcel.moved), parcel.partner)
                             : coll.post_signal(parcel.partner);
        }
        co_await coll.wait();
    }
    for (const Parcel& parcel : own) transfer.advance(parcel.data.size(), writing ? parcel.data.size() : parcel.moved);
}

Task TwoPhase::run(Schedule& schedule, Transfer& transfer, ErrorCode error) {
    co_await team_.exchange(schedule, report(transfer.region, error), needs_);
    const bool aggregated = worthwhile(transfer.direction);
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
