// Allgather and allgatherv, which share their algorithms: every rank knows every block's size.
#include "coll/algorithms/hierarchical.hpp"
#include "coll/operations.hpp"
#include "coll/shm/shared_area.hpp"

namespace chorus::coll {

/// Each block goes round the ring: P - 1 steps, and no extra copy.
Task allgather_ring(Collective coll, Buffer own, Blocks all) {
    coll.copy_own(own, all[coll.rank()]);
    for (int step = 1; step < coll.size(); ++step) {
        co_await coll.exchange(all[coll.left(step - 1)], coll.right(1), all[coll.left(step)], coll.left(1));
    }
}

namespace {

/// All blocks, packed in the order of `rank_at(position)`. If that is how they lie already, they stay where they are.
template <class Order>
class Packed {
public:
    Packed(const Collective& coll, const Blocks& all, Order rank_at)
        : all_(all), rank_at_(rank_at), ends_(coll.size() + 1) {
        std::byte* const start = all[rank_at(0)].data();
        bool in_place = true;
        for (int position = 0; position < coll.size(); ++position) {
            const Buffer block = all[rank_at(position)];
            in_place &= block.contiguous() && block.data() == displace(start, ends_[position]);
            ends_[position + 1] = ends_[position] + block.size();
        }
        if (!in_place) scratch_ = Scratch(ends_.back());
        whole_ = Buffer(in_place ? start : scratch_.data(), ends_.back());
    }

    Buffer operator()(int first, int end) const { return whole_.first(ends_[end]).after(ends_[first]); }

    void unpack() const {
        for (int position = 0; scratch_.size() > 0 && position + 1 < std::ssize(ends_); ++position)
            copy((*this)(position, position + 1), all_[rank_at_(position)]);
    }

private:
    const Blocks all_;
    const Order rank_at_;
    PoolVector<Count> ends_;
    Scratch scratch_;
    Buffer whole_;
};

}  // namespace

/// What a rank has doubles with each of ceil(log P) steps, starting with its own block.
Task allgather_bruck(Collective coll, Buffer own, Blocks all) {
    const Packed packed(coll, all, [&](int step) { return coll.ahead(step); });
    coll.copy_own(own, packed(0, 1));
    for (int have = 1; have < coll.size(); have *= 2) {
        const int more = std::min(have, coll.size() - have);
        co_await coll.exchange(packed(0, more), coll.behind(have), packed(have, have + more), coll.ahead(have));
    }
    packed.unpack();
}

namespace {

/// The first rank of each half gathers its blocks, swaps them for the other half's, and hands all out: three steps, but
/// only 2(P - 1) messages.
Task allgather_halves(Collective coll, Buffer own, Blocks all) {
    const Packed packed(coll, all, [](Rank rank) { return rank; });
    const Rank middle = (coll.size() + 1) / 2;
    const Rank first = coll.rank() < middle ? 0 : middle;
    const Rank end = coll.rank() < middle ? middle : coll.size();
    coll.copy_own(own, packed(coll.rank(), coll.rank() + 1));
    if (coll.rank() != first) {
        co_await coll.send(packed(coll.rank(), coll.rank() + 1), first);
        coll.post_receive(packed(0, coll.size()), first);
    } else if (coll.size() > 1) {
        for (Rank rank = first + 1; rank < end; ++rank) coll.post_receive(packed(rank, rank + 1), rank);
        co_await coll.wait();
        const Buffer others = first == 0 ? packed(middle, coll.size()) : packed(0, middle);
        co_await coll.exchange(packed(first, end), middle - first, others, middle - first);
        for (Rank rank = first + 1; rank < end; ++rank) coll.post_send(packed(0, coll.size()), rank);
    }
    co_await coll.wait();
    packed.unpack();
}

Count largest_block(const Blocks& all, int ranks) {
    Count largest = 0;
    for (Rank rank = 0; rank < ranks; ++rank) largest = std::max(largest, all[rank].size());
    return largest;
}

/// Each rank writes its block once, and reads the others': one barrier for each cell's worth of the largest.
Task allgather_in_area(Collective coll, Buffer own, Blocks all) {
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Count largest = largest_block(all, coll.size());
    for (Count offset = 0; offset < largest; offset += SharedArea::large_cell) {
        area.fill(area.own_cell(largest), own.first(largest).slice(offset, SharedArea::large_cell));
        const SharedArea::Barrier arrived = area.barrier(coll, own.size());
        if (offset == 0) coll.copy_own(own, all[coll.rank()]);
        co_await arrived;
        for (int step = 1; step < coll.size(); ++step) {
            const Rank from = coll.right(step);
            const Buffer block = all[from];
            area.check_note(coll, from, block.size());
            block.slice(offset, SharedArea::large_cell).unpack(area.cell(from, largest));
        }
    }
}

/// For blocks that are shorter than a cache line. Those of a domain lie side by side in its leader's cell, so that a
/// reader fetches a few lines from each domain and not one from each rank: one barrier.
Task allgather_by_domain(Collective coll, Buffer own, Blocks all) {
    constexpr Count cell = SharedArea::large_cell;
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    coll.copy_own(own, all[coll.rank()]);
    std::byte* place = area.coming_cell(area.own_domain().front(), cell);
    for (auto member = area.own_domain().begin(); *member != coll.rank(); ++member) place += all[*member].size();
    all[coll.rank()].pack(place);
    co_await area.barrier(coll, own.size());
    area.check_note(coll, coll.right(1), all[coll.right(1)].size());
    const Teams& teams = area.group().locality().by_domain;
    for (const Ranks& domain : std::span(teams).first(std::max<std::size_t>(teams.size() - 1, 1))) {
        place = area.cell(domain.front(), cell);
        for (const Rank member : domain) all[member].unpack(std::exchange(place, place + all[member].size()));
    }
}

[[gnu::flatten]] Task allgather_shared(Collective coll, Buffer own, Blocks all) {
    const Count largest = largest_block(all, coll.size());
    if (coll.size() > 16 && coll.worker().tuning.level_by_level && largest < cache_line &&
        largest * coll.size() <= SharedArea::large_cell)
        return in_shared_area(coll, SharedArea::large_cell, allgather_by_domain, allgather_bruck, own, all);
    return in_shared_area(coll, largest, allgather_in_area, largest <= 8 * KiB ? allgather_bruck : allgather_ring, own,
                          all);
}

/// Each rank sends its block to rank 0 of the other group, which broadcasts them all in its own.
Task allgather_inter(Collective coll, Buffer own, Blocks all) {
    const Scratch scratch(all.total_size(coll.size()));
    coll.post_send(own, 0);
    Buffer rest = bytes_of_all(scratch);
    for (Rank rank = 0; coll.rank() == 0 && rank < coll.size(); rest = rest.after(all[rank++].size())) {
        coll.post_receive(rest.first(all[rank].size()), rank);
    }
    co_await coll.wait();
    co_await bcast_binomial(coll.local(), bytes_of_all(scratch), 0);
    rest = bytes_of_all(scratch);
    for (Rank rank = 0; rank < coll.size(); rest = rest.after(all[rank++].size())) copy(rest, all[rank]);
}

constexpr Catalog<Buffer, Blocks> allgather_catalog(std::string_view name) {
    // clang-format off
    return {name, common_size, {
        {"self", Provider::self, allgather_ring},
        {"shared", Provider::shared, allgather_shared},
        {"hierarchical", Provider::hierarchical, allgather_hierarchical,
         {.when = [](RuleInput s) { return s.bytes * s.ranks <= 16 * MiB; }}},
        {"halves", Provider::general, allgather_halves,
         {.when = [](RuleInput s) { return s.few_nodes_share_cores() && s.bytes <= 8 * KiB; }}},
        {"bruck", Provider::general, allgather_bruck,
         {.when = [](RuleInput s) { return s.ranks > 3 && s.bytes <= 8 * KiB; }}},
        {"ring", Provider::general, allgather_ring},
        {"inter", Provider::inter, allgather_inter},
    }};
    // clang-format on
}

}  // namespace

constinit const Catalog<Buffer, Blocks> allgather = allgather_catalog("allgather");
constinit const Catalog<Buffer, Blocks> allgatherv = allgather_catalog("allgatherv");

}  // namespace chorus::coll
