#include "io/two_phase.hpp"

#include <algorithm>
#include <bit>

#include "coll/operations.hpp"
#include "coll/roll_call.hpp"
#include "comm/node_layout.hpp"

namespace chorus {
namespace {

/// Reading the holes too is not worth it if they are this many times the data.
constexpr double sparsest_read = 16;

/// The first rank of each node, then the second, and so on, until there are `count`.
std::vector<Rank> by_turns_of_nodes(const Group& group, Count count) {
    std::vector<Rank> ranks;
    for (int turn = 0; std::ssize(ranks) < count; ++turn) {
        for (const RangeList& node : group.layout().ranks()) {
            if (turn < node.size() && std::ssize(ranks) < count) ranks.push_back(node[turn]);
        }
    }
    return ranks;
}

}  // namespace

Task TwoPhase::find_extent(Schedule& schedule, const Region& rest, ErrorCode error) {
    std::array<std::uint64_t, 3> words{};
    if (!rest.empty()) words = {0, std::uint64_t(Region::farthest - rest.start()), std::uint64_t(rest.end())};
    co_await team_.keep_largest(schedule, words, error);
    left_ = {Region::farthest - static_cast<Count>(words[1]), static_cast<Count>(words[2])};
}

bool TwoPhase::worthwhile(Direction direction, const Totals& all) const {
    const Count span = left_.end - left_.start;
    // Where regions overlap much, aggregators would hold each copy.
    if (all.bytes / 2 > double(std::max(span, hints_.buffer_size))) return false;
    const FileHints::Aggregation wish = hints_.aggregation(direction);
    if (wish != FileHints::Aggregation::automatic) return wish == FileHints::Aggregation::enable;
    if (all.busy_ranks == 1 || all.bytes / all.blocks >= double(hints_.large_block)) return false;
    return direction == Direction::write ||
           (double(span) / sparsest_read <= all.bytes && all.spans > double(hints_.cheap_span) * all.bytes);
}

/// The aggregators' shares of a round lie side by side. This rank has a portion in each that has some of its bytes.
std::vector<Portion> TwoPhase::own_portions(Transfer rest) const {
    const Count unit = std::min(hints_.alignment, hints_.buffer_size);
    const Count start = left_.start / unit * unit;
    const Count even = round_up(divide_up(left_.end - start, hints_.aggregators), unit);
    const Count width = std::min(even, hints_.buffer_size / unit * unit);
    std::vector<Portion> portions;
    while (!rest.region.empty()) {
        const Count share = (rest.region.start() - start) / width;
        if (share >= hints_.aggregators) break;
        const Region part = rest.region.before(start + (share + 1) * width);
        Portion& portion =
            portions.emplace_back(Portion{.partner = aggregators_[share], .stretches = part.stretches()});
        portion.label = {std::ssize(portion.stretches), part.size()};
        portion.data = rest.data.first(part.size());
        rest.advance(part.size(), part.size());
    }
    return portions;
}

/// A failure is only noted in `error`, so that no rank is left waiting for this one's messages.
Task TwoPhase::round(Collective coll, Transfer& transfer, ErrorCode& error) {
    const bool writing = transfer.direction == Direction::write;
    std::vector<Portion> own = own_portions(transfer);
    RollCall roll_call;
    for (const Portion& portion : own) roll_call.runs.push_back({{portion.partner}, coll.rank()});
    co_await roll_call.tell_keepers(coll);
    std::vector<Portion> others;
    for (const RollCall::Run& run : roll_call.runs) {
        for (int place = 0; place < run.count; ++place) others.push_back({run.rank_at(place)});
    }
    for (const Portion& portion : others) coll.post_receive(bytes_of(portion.label), portion.partner);
    for (const Portion& portion : own) coll.post_send(bytes_of(portion.label), portion.partner);
    co_await coll.wait();

    // An aggregator uses its own contiguous data where it lies.
    const Rank direct = transfer.data.contiguous() ? coll.rank() : proc_null;
    Count bytes = 0;
    for (const Portion& portion : others) bytes += portion.label.bytes;
    error = attempt([&] {
        Buffer room(packed_.take(bytes), bytes);
        for (Portion& portion : others) {
            portion.stretches.resize(portion.label.stretches);
            portion.data = portion.partner == direct ? std::ranges::find(own, direct, &Portion::partner)->data
                                                     : room.first(portion.label.bytes);
            room = room.after(portion.label.bytes);
        }
    });
    // Without memory, a buffer is empty. Its message has to be taken all the same, and is not to blame.
    coll.schedule().record(error);
    const auto receive = [&](const Buffer& buffer, Rank from) {
        coll.schedule().receive(coll.envelope_from(from), buffer, error == 0 ? Fit::exact : Fit::up_to);
    };
    for (Portion& portion : others) {
        receive(bytes_of_all(portion.stretches), portion.partner);
        if (writing && portion.partner != direct) receive(portion.data, portion.partner);
    }
    for (const Portion& portion : own) {
        coll.post_send(bytes_of_all(portion.stretches), portion.partner);
        if (writing && portion.partner != direct) coll.post_send(portion.data, portion.partner);
    }
    co_await coll.wait();

    if (error == 0) error = attempt([&] { aggregate(storage_, transfer.direction, others, image_); });
    if (!writing) {
        for (const Portion& portion : own) {
            coll.post_receive(bytes_of(portion.moved), portion.partner);
            if (portion.partner != direct) coll.post_receive_up_to(portion.data, portion.partner);
        }
        for (const Portion& portion : others) {
            coll.post_send(bytes_of(portion.moved), portion.partner);
            if (portion.partner == direct) continue;
            portion.moved > 0 ? coll.post_send(portion.data.first(portion.moved), portion.partner)
                              : coll.post_signal(portion.partner);
        }
        co_await coll.wait();
    }
    for (const Portion& portion : own)
        transfer.advance(portion.data.size(), writing ? portion.data.size() : portion.moved);
}

Task TwoPhase::run(Schedule& schedule, Transfer& transfer, ErrorCode error) {
    const Region& rest = transfer.region;
    co_await find_extent(schedule, rest, error);
    if (left_.end == 0) co_return;
    std::array<double, 4> sums{};
    if (!rest.empty()) sums = {double(rest.size()), double(rest.blocks()), double(rest.end() - rest.start()), 1};
    // All regions have to ascend. And in atomic mode, each rank locks its own.
    const bool possible = left_.end < Region::farthest && !atomicity_.on();
    if (possible) co_await team_.combine(schedule, coll::allreduce, {OpKind::sum, std::span<double>(sums)});
    const bool aggregated = possible && worthwhile(transfer.direction, std::bit_cast<Totals>(sums));
    if (aggregated && std::ssize(aggregators_) < hints_.aggregators)
        aggregators_ = by_turns_of_nodes(*team_.comm->group, hints_.aggregators);
    const auto alone = [&] { transfer_alone(storage_, transfer); };
    while (left_.end > 0) {
        if (aggregated) {
            co_await round(team_.next_step(schedule), transfer, error);
        } else {
            co_await atomicity_.run(schedule, alone, error);
        }
        co_await find_extent(schedule, rest, error);
    }
}

}  // namespace chorus
