#include "coll/shm/shared_reduction.hpp"

#include "coll/operations.hpp"
#include "coll/shm/folder.hpp"

namespace chorus::coll {
namespace {

using Meeting = SharedArea::Meeting;

bool wants_result(const Collective& coll, Rank root) { return root == everyone || root == coll.rank(); }

/// For a few ranks and a predefined operation. Whoever wants the result reads all P arrays: one barrier, and Pn bytes
/// for each such rank. It combines as a Folder does, but needs no scratch memory.
Task reduce_whole(Collective coll, Array input, Array result, Reduction op, Rank root) {
    SharedArea& area = coll.area();
    const Count bytes = input.count * input.type->extent();
    const Array shown = input.at(area.own_cell(bytes));
    copy(input, shown);
    if (area.arrive(bytes)) area.release();
    return after_barrier(coll, [=]() __attribute__((flatten)) {
        if (!wants_result(coll, root)) return;
        coll.area().check_note(coll, coll.right(1), bytes);
        const bool overwritten_early = input.base == result.base && coll.rank() < coll.size() - 2;
        const auto operand = [&](Rank rank) {
            return rank != coll.rank() ? input.at(coll.area().cell(rank, bytes)) : overwritten_early ? shown : input;
        };
        Array partial = operand(coll.size() - 1);
        for (Rank rank = coll.size() - 2; rank >= 0; --rank, partial = result)
            op.combine(operand(rank), partial, result);
        if (coll.size() == 1) copy(partial, result);
    });
}

class CellCombiner final : public SharedArea::Combiner {
public:
    CellCombiner(const SharedArea& area, const Reduction& op, const Array& like)
        : area_(area), folder_(op, like), like_(like), bytes_(bytes_in_cell(like, op)) {}

    void combine(const Ranks& team, std::byte* total) override {
        const auto place_of = [&](Rank rank) {
            area_.observe(area_.cell(rank, bytes_), bytes_, SharedArea::Access::read);
            return area_.cell(rank, bytes_);
        };
        folder_.fold(team, like_, place_of, total);
    }

private:
    const SharedArea& area_;
    Folder folder_;
    Array like_;
    Count bytes_;
};

/// Each leader combines its team's arrays on the way up, and hands the total down: one barrier.
Task reduce_in_tree(Collective coll, Array input, Array result, Reduction op, Rank root) {
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Count bytes = bytes_in_cell(input, op);
    const Scratch total(bytes);
    CellCombiner combiner(area, op, input);
    show(area, op, input, area.own_cell(bytes));
    co_await area.meet_in_tree(coll, bytes, bytes, bytes > 0 ? &combiner : nullptr, total.data());
    if (!wants_result(coll, root)) co_return;
    area.observe(area.cell(coll.right(1), 0), 1, SharedArea::Access::read);
    area.check_note(coll, coll.right(1), bytes);
    take(op, total.data(), result);
}

/// The last rank to arrive does the work of every leader, and the others read only its total: one barrier.
Task reduce_once(Collective coll, Array input, Array result, Reduction op, Rank root) {
    SharedArea& area = coll.area();
    const Count bytes = bytes_in_cell(input, op);
    show(area, op, input, area.own_cell(bytes));
    if (area.arrive(bytes)) {
        CellCombiner combiner(area, op, input);
        const Teams& tree = area.group().locality().tree;
        for (const Ranks& team : tree)
            combiner.combine(team, &team == &tree.back() ? area.summary(bytes) : area.cell(team.front(), bytes));
        area.release();
    }
    return after_barrier(coll, [=] {
        if (!wants_result(coll, root)) return;
        coll.area().check_note(coll, coll.right(1), bytes);
        take(op, coll.area().summary(bytes), result);
    });
}

/// A pipeline with one barrier for each half a cell's worth. In one round each rank shows a piece of its array,
/// combines a slice of the piece before for its domain, combines a slice of the domains' totals for the piece before
/// that, and takes a finished piece. So 3n bytes go through each rank, and only n leave each domain.
Task reduce_slices(Collective coll, Array input, Array result, Reduction op, Rank root) {
    constexpr Count cell = SharedArea::large_cell;
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Teams& teams = teams_for_slices(coll, op);
    const bool by_domain = teams.size() > 1;
    const Ranks& domain = by_domain ? area.own_domain() : teams.front();
    const auto place_in_domain = static_cast<int>(std::ranges::find(domain, coll.rank()) - domain.begin());

    // The upper half of a leader's cell is for its domain's total, and that of one other rank for the whole total.
    const Rank holder = by_domain ? std::ranges::max_element(teams.begin(), teams.end() - 1, {}, &Ranks::size)->at(1) : 0;
    const Count stride = stride_of(input, op);
    const Count step = SharedArea::half_cell / stride;
    const Count pieces = divide_up(input.count, step);
    const Count stages = by_domain ? 3 : 2;
    const auto piece_of = [&](const Array& array, Count number) {  // From the last, as last_piece() explains.
        return array.part(number >= 0 && number < pieces ? (pieces - 1 - number) * step : array.count, step);
    };
    const auto slice_of = [&](const Array& piece, Count ranks, int place) {
        const Count each = divide_up(piece.count, ranks);
        return std::pair(piece.part(place * each, each), std::min(place * each, piece.count));
    };
    const Folder folder(op, input.part(0, divide_up(step, std::ssize(domain))));

    for (Count round = 0;; ++round) {
        // A rank's own slice need not be shown, if it can be combined where it is.
        const Array fresh = piece_of(input, round);
        const auto [kept, kept_from] = slice_of(fresh, std::ssize(domain), place_in_domain);
        const Count kept_to = kept_from + (op.predefined() ? kept.count : 0);
        show(area, op, fresh.part(0, kept_from), area.own_cell(cell));
        show(area, op, fresh.part(kept_to, step), area.own_cell(cell) + kept_to * stride);

        const auto own = slice_of(piece_of(input, round - 1), std::ssize(domain), place_in_domain);
        const auto shown_by = [&](Rank rank) {
            return rank == coll.rank() && op.predefined() ? own.first.base : area.cell(rank, cell) + own.second * stride;
        };
        folder.fold(domain, own.first, shown_by,
                    area.coming_cell(domain.front(), cell) + SharedArea::half_cell + own.second * stride);

        if (by_domain) {
            const auto [slice, first] = slice_of(piece_of(input, round - 2), coll.size(), coll.rank());
            const Count offset = SharedArea::half_cell + first * stride;
            folder.fold(
                teams.back(), slice, [&](Rank leader) { return area.cell(leader, cell) + offset; },
                area.coming_cell(holder, cell) + offset);
        }

        if (wants_result(coll, root))
            take(op, area.cell(holder, cell) + SharedArea::half_cell, piece_of(result, round - stages));
        if (round == pieces + stages - 1) break;
        co_await area.barrier(coll, bytes_in_cell(input, op));
        area.check_note(coll, coll.right(1), bytes_in_cell(input, op));
    }
}

/// The same for two ranks and a predefined operation. Each shows the half that the other combines, and finds the total in its place. So a cache
/// line crosses once each way, and is where it is needed for the next piece. The root writes its total there too: on
/// AMD's processors, a line is much slower to take back from a core that has only read it.
Task reduce_halves(Collective coll, Array input, Array result, Reduction op, Rank root) {
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Rank other = coll.right(1);
    const Count step = SharedArea::large_cell / input.type->extent();
    for (Count first = last_piece(input.count, step); first >= 0; first -= step) {
        const Array piece = input.part(first, step);
        const Partition halves = Partition::even(piece.count, 2);
        const Array own = halves.of(piece, coll.rank());
        const Array shown = halves.of(piece, other).at(area.spare_cell(coll.rank()));
        copy(halves.of(piece, other), shown);
        co_await area.barrier(coll, bytes_in_cell(input, op));
        area.check_note(coll, other, bytes_in_cell(input, op));

        const Array theirs = own.at(area.spare_cell(other));
        coll.rank() == 0 ? op.combine(own, theirs, theirs) : op.combine(theirs, own, theirs);
        if (root != other) copy(theirs, halves.of(result.part(first, step), coll.rank()));
        co_await area.barrier(coll);
        if (root != other) copy(shown, halves.of(result.part(first, step), other));
    }
}

Count longest_part(const Collective& coll, const Array& array, const Partition& parts) {
    Count longest = 0;
    for (Rank rank = 0; rank < coll.size(); ++rank) longest = std::max(longest, parts.of(array, rank).count);
    return longest;
}

/// Each rank shows a piece of every other's part, and combines those of its own: one barrier a cell's worth, and 2n
/// bytes a rank.
Task reduce_parts(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Count stride = stride_of(input, op);
    const Count longest = longest_part(coll, input, parts);
    const Count step = std::min(longest, SharedArea::large_cell / stride / coll.size());
    const Count cell = step * stride * coll.size();
    const Folder folder(op, input.part(0, step));
    for (Count first = 0; first < longest; first += step) {
        for (int distance = op.predefined() ? 1 : 0; distance < coll.size(); ++distance) {
            const Array piece = parts.of(input, coll.right(distance)).part(first, step);
            show(area, op, piece, area.own_cell(cell) + distance * step * stride);
        }
        co_await area.barrier(coll, bytes_in_cell(input, op));
        area.check_note(coll, coll.right(1), bytes_in_cell(input, op));

        // A piece lies as far into its cell as its reader is from its writer. So two ranks write where they have read.
        const Array own = parts.of(input, coll.rank()).part(first, step);
        const auto shown_by = [&](Rank rank) {
            if (rank == coll.rank() && op.predefined()) return own.base;
            return area.cell(rank, cell) + (coll.rank() - rank + coll.size()) % coll.size() * step * stride;
        };
        // In place, the result may overlap this rank's own operand.
        const Array place = result.part(first, step);
        const bool straight = op.predefined() && input.base != result.base;
        std::byte* total = straight ? place.base : area.cell(coll.rank(), cell);
        folder.fold(area.group().locality().flat.front(), own, shown_by, total);
        if (!straight) take(op, total, place);
    }
}

/// For a datatype of which not even one element fits.
Task reduce_huge_elements(Collective coll, Array input, Array result, Reduction op, Rank root) {
    co_await reduce_binomial(coll, input, result, op, root == everyone ? 0 : root);
    if (root == everyone) co_await bcast_binomial(coll, result, 0);
}

[[gnu::noinline]] Task reduce_any(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Count bytes = bytes_in_cell(input, op);
    const Meeting meeting = coll.area().meeting;
    if (stride_of(input, op) > SharedArea::half_cell && bytes > 0)
        return reduce_huge_elements(coll, input, result, op, root);
    if (meeting == Meeting::flags && op.predefined() && bytes * coll.size() <= 32 * KiB)
        return in_shared_area(coll, bytes, reduce_whole, reduce_whole_by_messages, input, result, op, root);
    if (bytes == 0 || (bytes <= longest_combined_whole && may_follow_locality(coll, op))) {
        return in_shared_area(coll, bytes, meeting == Meeting::counter ? reduce_once : reduce_in_tree,
                              reduce_whole_by_messages, input, result, op, root);
    }
    return in_shared_area(coll, SharedArea::large_cell,
                          coll.size() == 2 && op.predefined() ? reduce_halves : reduce_slices,
                          reduce_slices_by_messages, input, result, op, root);
}

}  // namespace

/// The shortest reductions are inlined, because passing on their arguments would be a fifth of the work.
[[gnu::flatten]] Task reduce_shared(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Count bytes = input.count * input.type->extent();
    if (!op.predefined() || bytes > SharedArea::small_cell || coll.area().meeting != Meeting::flags)
        return reduce_any(coll, input, result, op, root);
    return in_shared_area(coll, bytes, reduce_whole, reduce_whole_by_messages, input, result, op, root);
}

[[gnu::flatten]] Task allreduce_shared(Collective coll, Array input, Array result, Reduction op) {
    return reduce_shared(coll, input, result, op, everyone);
}

Task reduce_scatter_shared(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    const Count one_of_each = stride_of(input, op) * coll.size();
    if (one_of_each == 0 || one_of_each > SharedArea::large_cell)
        return reduce_scatter_pairwise(coll, input, result, op, parts);
    return in_shared_area(coll, longest_part(coll, input, parts) * one_of_each, reduce_parts, reduce_parts_by_messages,
                          input, result, op, parts);
}

}  // namespace chorus::coll
