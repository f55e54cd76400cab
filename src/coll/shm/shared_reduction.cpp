#include "coll/shm/shared_reduction.hpp"

#include "coll/operations.hpp"
#include "coll/shm/folder.hpp"
#include "coll/shm/ring_reduction.hpp"

namespace chorus::coll {
namespace {

using Meeting = SharedArea::Meeting;

/// It combines as a Folder does, but needs no scratch memory.
[[gnu::flatten]] void combine_cells(const Collective& coll, const Array& input, const Array& result,
                                    const Reduction& op, Rank root) {
    if (!wants_result(coll, root)) return;
    const SharedArea& area = coll.area();
    const Count bytes = input.count * input.type->extent();
    area.check_note(coll, coll.right(1), bytes);
    const Rank last = coll.size() - 1;
    const bool overwritten_early = input.base == result.base && coll.rank() < last - 1;
    const Rank from_input = overwritten_early ? undefined : coll.rank();
    const auto operand = [&](Rank rank) { return rank != from_input ? input.at(area.cell(rank, bytes)) : input; };
    if (last == 0) return copy(input, result);
    op.combine(operand(last - 1), operand(last), result);
    for (Rank rank = last - 2; rank >= 0; --rank) op.combine(operand(rank), result, result);
}

/// For a few ranks and a predefined operation. Whoever wants the result reads all P arrays: one barrier, and Pn bytes
/// for each such rank.
Task reduce_whole(const Collective& coll, const Array& input, const Array& result, const Reduction& op, Rank root) {
    SharedArea& area = coll.area();
    const Count bytes = input.count * input.type->extent();
    std::byte* cell = area.own_cell(bytes);
    if (input.type->dense() && !input.on_device()) {
        copy_bytes(cell, input.base, bytes);
    } else {
        copy(input, input.at(cell));
    }
    if (area.arrive(bytes)) area.release();
    return after_barrier<combine_cells>(coll, input, result, op, root);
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

[[gnu::noinline]] void combine_into_summary(const SharedArea& area, const Reduction& op, const Array& like) {
    const Count bytes = bytes_in_cell(like, op);
    CellCombiner combiner(area, op, like);
    const Teams& tree = area.group().locality().tree;
    for (const Ranks& team : tree)
        combiner.combine(team, &team == &tree.back() ? area.summary(bytes) : area.cell(team.front(), bytes));
}

[[gnu::flatten]] void take_summary(const Collective& coll, Count bytes, const Array& result, const Reduction& op,
                                   Rank root) {
    if (!wants_result(coll, root)) return;
    coll.area().check_note(coll, coll.right(1), bytes);
    take(op, coll.area().summary(bytes), result);
}

/// The last rank to arrive does the work of every leader, and the others read only its total: one barrier.
[[gnu::flatten]] Task reduce_once(Collective coll, Array input, Array result, Reduction op, Rank root) {
    SharedArea& area = coll.area();
    const Count bytes = bytes_in_cell(input, op);
    show(area, op, input, area.own_cell(bytes));
    if (area.arrive(bytes)) {
        combine_into_summary(area, op, input);
        area.release();
    }
    return after_barrier<take_summary>(coll, bytes, result, op, root);
}

/// The program's operation may throw anything, which only a coroutine turns into an error.
Task reduce_once_with_callback(Collective coll, Array input, Array result, Reduction op, Rank root) {
    co_await reduce_once(coll, input, result, op, root);
}

/// An array cut into nearly equal pieces, which a pipeline takes from the last, for the reason that last_piece() gives.
class Pieces {
public:
    Pieces(Count elements, Count most) : count(divide_up(elements, most)), length(divide_up(elements, count)) {}

    /// Empty, if there is no piece with that number.
    [[nodiscard]] Array of(const Array& array, Count number) const {
        return array.part(number >= 0 && number < count ? (count - 1 - number) * length : array.count, length);
    }

    const Count count;
    const Count length;
};

/// Into this rank's coming cell, but for the slice that it combines itself.
void show_other_slices(const SharedArea& area, const Reduction& op, const Array& piece, Partition slices, int own) {
    std::byte* cell = area.own_cell(SharedArea::large_cell);
    show(area, op, piece.part(0, slices.first(own)), cell);
    show(area, op, piece.part(slices.first(own + 1), piece.count), cell + slices.first(own + 1) * stride_of(piece, op));
}

/// A pipeline with one barrier for each cell's worth, and 3n bytes through each rank. In one round a rank takes a
/// finished piece, combines its slice of the next, and shows the one after that. It need not show its own slice of
/// that, so the total of its last slice lies there.
Task reduce_slices(Collective coll, Array input, Array result, Reduction op, Rank root) {
    constexpr Count cell = SharedArea::large_cell;
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Count stride = stride_of(input, op);
    const Pieces pieces(input.count, cell / stride);
    const Partition slices = Partition::even(pieces.length, coll.size());
    const Count own_offset = slices.first(coll.rank()) * stride;
    const Folder folder(op, slices.of(input, 0));
    const auto shown_by = [&](Rank rank) { return rank != coll.rank() ? area.cell(rank, cell) + own_offset : nullptr; };
    for (Count round = 0; round <= pieces.count; ++round) {
        folder.fold(teams_for_slices(coll, op).front(), slices.of(pieces.of(input, round - 1), coll.rank()), shown_by,
                    area.own_cell(cell) + own_offset);
        show_other_slices(area, op, pieces.of(input, round), slices, coll.rank());
        co_await area.barrier(coll, bytes_in_cell(input, op));
        area.check_note(coll, coll.right(1), bytes_in_cell(input, op));
        for (int step = 0; wants_result(coll, root) && step < coll.size(); ++step) {
            const Rank from = coll.right(step);
            take(op, area.cell(from, cell) + slices.first(from) * stride,
                 slices.of(pieces.of(result, round - 1), from));
        }
    }
}

/// The same with a stage more, so that only n bytes leave each domain: its ranks combine their own arrays first. The
/// upper half of a leader's cell is for its domain's total, and that of one other rank for the whole total.
Task reduce_by_domain(Collective coll, Array input, Array result, Reduction op, Rank root) {
    constexpr Count cell = SharedArea::large_cell;
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Teams& teams = area.group().locality().by_domain;
    const Ranks& domain = area.own_domain();
    const auto place = static_cast<int>(std::ranges::find(domain, coll.rank()) - domain.begin());
    const Rank holder = std::ranges::max_element(teams.begin(), teams.end() - 1, {}, &Ranks::size)->at(1);

    const Count stride = stride_of(input, op);
    const Pieces pieces(input.count, SharedArea::half_cell / stride);
    const Partition in_domain = Partition::even(pieces.length, static_cast<int>(domain.size()));
    const Partition in_node = Partition::even(pieces.length, coll.size());
    const Count near = in_domain.first(place) * stride;
    const Count far = SharedArea::half_cell + in_node.first(coll.rank()) * stride;
    const Folder folder(op, in_domain.of(input, 0));
    const auto shown_by = [&](Rank rank) { return rank != coll.rank() ? area.cell(rank, cell) + near : nullptr; };
    const auto total_of = [&](Rank leader) { return area.cell(leader, cell) + far; };
    for (Count round = 0; round <= pieces.count + 1; ++round) {
        folder.fold(teams.back(), in_node.of(pieces.of(input, round - 2), coll.rank()), total_of,
                    area.coming_cell(holder, cell) + far);
        folder.fold(domain, in_domain.of(pieces.of(input, round - 1), place), shown_by,
                    area.coming_cell(domain.front(), cell) + SharedArea::half_cell + near);
        show_other_slices(area, op, pieces.of(input, round), in_domain, place);
        co_await area.barrier(coll, bytes_in_cell(input, op));
        area.check_note(coll, coll.right(1), bytes_in_cell(input, op));
        if (wants_result(coll, root))
            take(op, area.cell(holder, cell) + SharedArea::half_cell, pieces.of(result, round - 2));
    }
}

/// For two ranks and a predefined operation. Each shows the half that the other combines, and finds the total in its
/// place. So a cache line crosses once each way, and is where it is needed for the next piece. The root writes its
/// total there too: on AMD's processors, a line is much slower to take back from a core that has only read it.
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

/// Each rank shows a piece of every other's part, and combines those of its own: one barrier a cell's worth, and 2n
/// bytes a rank.
Task reduce_parts(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Count stride = stride_of(input, op);
    const Count longest = parts.longest(input, coll.size());
    const Count step = std::min(longest, SharedArea::large_cell / stride / coll.size());
    const Count cell = step * stride * coll.size();
    const Folder folder(op, input.part(0, step));
    for (Count first = 0; first < longest; first += step) {
        for (int distance = 1; distance < coll.size(); ++distance) {
            const Array piece = parts.of(input, coll.right(distance)).part(first, step);
            show(area, op, piece, area.own_cell(cell) + distance * step * stride);
        }
        co_await area.barrier(coll, bytes_in_cell(input, op));
        area.check_note(coll, coll.right(1), bytes_in_cell(input, op));

        // The piece for the rank d places to the right is the d-th of the cell. So two ranks write where they have
        // read.
        const Array own = parts.of(input, coll.rank()).part(first, step);
        const auto shown_by = [&](Rank rank) {
            const Count distance = (coll.rank() - rank + coll.size()) % coll.size();
            return distance != 0 ? area.cell(rank, cell) + distance * step * stride : nullptr;
        };
        // In place, the result may overlap this rank's own operand.
        const Array place = result.part(first, step);
        const bool straight = op.predefined() && input.base != result.base && !result.on_device();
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
        const auto by_last_rank = op.predefined() ? reduce_once : reduce_once_with_callback;
        return in_shared_area(coll, bytes, meeting == Meeting::counter ? by_last_rank : reduce_in_tree,
                              reduce_whole_by_messages, input, result, op, root);
    }
    auto algorithm = teams_for_slices(coll, op).size() > 1 ? reduce_by_domain : reduce_slices;
    if (algorithm == reduce_slices && suits_ring(coll, input, op)) return reduce_in_ring(coll, input, result, op, root);
    if (coll.size() == 2 && op.predefined()) algorithm = reduce_halves;
    return in_shared_area(coll, SharedArea::large_cell, algorithm, reduce_slices_by_messages, input, result, op, root);
}

Task reduce_short_or_any(const Collective& coll, const Array& input, const Array& result, const Reduction& op,
                         Rank root) {
    const Count bytes = input.count * input.type->extent();
    if (!op.predefined() || bytes > SharedArea::small_cell || coll.area().meeting == Meeting::tree)
        return reduce_any(coll, input, result, op, root);
    if (coll.area().meeting == Meeting::counter)
        return in_shared_area(coll, bytes, reduce_once, reduce_whole_by_messages, input, result, op, root);
    return in_shared_area(coll, bytes, reduce_whole, reduce_whole_by_messages, input, result, op, root);
}

}  // namespace

// The shortest reductions are inlined, because passing on their arguments would be a fifth of the work.
[[gnu::flatten]] Task reduce_shared(Collective coll, Array input, Array result, Reduction op, Rank root) {
    return reduce_short_or_any(coll, input, result, op, root);
}

[[gnu::flatten]] Task allreduce_shared(Collective coll, Array input, Array result, Reduction op) {
    return reduce_short_or_any(coll, input, result, op, everyone);
}

Task reduce_scatter_shared(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    const Count one_of_each = stride_of(input, op) * coll.size();
    if (one_of_each == 0 || one_of_each > SharedArea::large_cell)
        return reduce_scatter_pairwise(coll, input, result, op, parts);
    if (suits_ring(coll, input, op)) return reduce_scatter_in_ring(coll, input, result, op, parts);
    return in_shared_area(coll, parts.longest(input, coll.size()) * one_of_each, reduce_parts, reduce_parts_by_messages,
                          input, result, op, parts);
}

}  // namespace chorus::coll
