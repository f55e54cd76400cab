#include "coll/shm/shared_reduction.hpp"

#include "coll/operations.hpp"
#include "coll/shm/shared_area.hpp"

namespace chorus::coll {
namespace {

/// Predefined types start at their base address, so this is all that an array of one takes in a cell.
Count span_of(const Array& array) { return array.count * array.type->extent(); }

Count longest_part(const Collective& coll, const Array& array, const Partition& parts) {
    Count longest = 0;
    for (Rank rank = 0; rank < coll.size(); ++rank) longest = std::max(longest, parts.of(array, rank).count);
    return longest;
}

/// Copies `array` into a cell, gaps and all.
void show(const SharedArea& area, const Array& array, std::byte* place) {
    Buffer(array).contiguous() ? area.fill(place, array) : copy(array, array.at(place));
}

auto in_cells(const SharedArea& area, Count cell_bytes, Count offset = 0) {
    return [=, &area](Rank rank) { return area.cell(rank, cell_bytes) + offset; };
}

/// Combines `own` with the other ranks' arrays, which are at `shown_by` each, from the last rank down. `total` may be
/// `own` only on the last two ranks, whose arrays are combined first.
void fold(const Collective& coll, const Reduction& op, auto shown_by, const Array& own, const Array& total) {
    const auto operand = [&](Rank rank) { return rank == coll.rank() ? own : own.at(shown_by(rank)); };
    Array partial = operand(coll.size() - 1);
    for (Rank rank = coll.size() - 2; rank >= 0; --rank, partial = total) op.combine(operand(rank), partial, total);
    if (coll.size() == 1) copy(partial, total);
}

/// Whoever wants the result reads all P arrays: one barrier, and Pn bytes for each such rank.
Task reduce_whole(Collective coll, Array input, Array result, Reduction op, Rank root) {
    SharedArea& area = coll.area();
    const Count bytes = span_of(input);
    const Array shown = input.at(area.own_cell(bytes));
    copy(input, shown);
    if (area.arrive(bytes)) area.release();
    return after_barrier(coll, [=]() __attribute__((flatten)) {
        if (root != everyone && root != coll.rank()) return;
        coll.area().check_note(coll, coll.right(1), bytes);
        const bool overwritten_early = input.base == result.base && coll.rank() < coll.size() - 2;
        fold(coll, op, in_cells(coll.area(), bytes), overwritten_early ? shown : input, result);
    });
}

/// The last rank to arrive reads all P arrays, and the others only its total: one barrier, and Pn bytes in all.
Task reduce_once(Collective coll, Array input, Array result, Reduction op, Rank root) {
    SharedArea& area = coll.area();
    const Count bytes = span_of(input);
    const Array own = input.at(area.own_cell(bytes));
    const Array total = input.at(area.summary());
    copy(input, own);
    if (area.arrive(bytes)) {
        fold(coll, op, in_cells(area, bytes), own, total);
        area.release();
    }
    return after_barrier(coll, [=] {
        if (root != everyone && root != coll.rank()) return;
        coll.area().check_note(coll, coll.right(1), bytes);
        copy(total, result);
    });
}

/// Each rank combines one slice of all arrays, and shows the result: two barriers a cell's worth, and 3n bytes a rank.
Task reduce_slices(Collective coll, Array input, Array result, Reduction op, Rank root) {
    constexpr Count cell = SharedArea::large_cell;
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Count step = cell / input.type->extent();
    const ScratchArray workspace(input.part(0, divide_up(step, coll.size())));
    for (Count first = last_piece(input.count, step); first >= 0; first -= step) {
        const Array piece = input.part(first, step);
        const Partition slices = Partition::even(piece.count, coll.size());
        const Array own = slices.of(piece, coll.rank());
        const Count own_first = std::min(slices.first(coll.rank()), piece.count);
        const Array shown = piece.at(area.own_cell(cell));
        show(area, piece.part(0, own_first), shown.base);
        show(area, piece.part(own_first + own.count, step), shown.part(own_first + own.count, step).base);
        co_await area.barrier(coll, span_of(input));
        area.check_note(coll, coll.right(1), span_of(input));

        const Array total = own.at(workspace.base);
        fold(coll, op, in_cells(area, cell, own_first * input.type->extent()), own, total);
        show(area, total, area.own_cell(cell));
        co_await area.barrier(coll);
        if (root != everyone && root != coll.rank()) continue;
        copy(total, slices.of(result.part(first, step), coll.rank()));
        for (int distance = 1; distance < coll.size(); ++distance) {
            const Array slice = slices.of(result.part(first, step), coll.right(distance));
            copy(slice.at(area.cell(coll.right(distance), cell)), slice);
        }
    }
}

/// The same for two ranks. Each shows the half that the other combines, and finds the total in its place. So a cache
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
        co_await area.barrier(coll, span_of(input));
        area.check_note(coll, other, span_of(input));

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
    const Count extent = input.type->extent();
    const Count longest = longest_part(coll, input, parts);
    const Count step = std::min(longest, SharedArea::large_cell / extent / coll.size());
    const Count cell = step * extent * coll.size();
    // A piece lies as far into its cell as its reader is from its writer. So two ranks write just where they have read.
    const auto shown_by = [&](Rank rank) {
        return area.cell(rank, cell) + (coll.rank() - rank + coll.size()) % coll.size() * step * extent;
    };
    for (Count first = 0; first < longest; first += step) {
        for (int distance = 1; distance < coll.size(); ++distance) {
            const Array piece = parts.of(input, coll.right(distance)).part(first, step);
            show(area, piece, area.own_cell(cell) + distance * step * extent);
        }
        co_await area.barrier(coll, span_of(input));
        area.check_note(coll, coll.right(1), span_of(input));

        // In place, the result may overlap this rank's own operand.
        const Array own = parts.of(input, coll.rank()).part(first, step);
        const Array place = result.part(first, step);
        const Array total = input.base == result.base ? own.at(shown_by(coll.rank())) : place;
        fold(coll, op, shown_by, own, total);
        copy(total, place);
    }
}

Task reduce_by_messages(Collective coll, Array input, Array result, Reduction op, Rank root) {
    co_await reduce_linear(coll, input, result, op, root == everyone ? 0 : root);
    if (root == everyone) co_await bcast_binomial(coll, result, 0);
}

[[gnu::noinline]] Task reduce_any(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Count bytes = span_of(input);
    auto algorithm = coll.size() == 2 ? reduce_halves : reduce_slices;
    if (bytes * coll.size() <= 32 * KiB) algorithm = reduce_whole;
    if (bytes <= SharedArea::small_cell) algorithm = reduce_once;
    return in_shared_area(coll, bytes, algorithm, reduce_by_messages, input, result, op, root);
}

}  // namespace

/// The shortest reductions are inlined, because passing on their arguments would be a fifth of the work.
[[gnu::flatten]] Task reduce_shared(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Count bytes = span_of(input);
    if (bytes > SharedArea::small_cell || coll.area().counts_in()) return reduce_any(coll, input, result, op, root);
    return in_shared_area(coll, bytes, reduce_whole, reduce_by_messages, input, result, op, root);
}

[[gnu::flatten]] Task allreduce_shared(Collective coll, Array input, Array result, Reduction op) {
    return reduce_shared(coll, input, result, op, everyone);
}

Task reduce_scatter_shared(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    const Count one_of_each = input.type->extent() * coll.size();
    if (one_of_each > SharedArea::large_cell) return reduce_scatter_pairwise(coll, input, result, op, parts);
    return in_shared_area(coll, longest_part(coll, input, parts) * one_of_each, reduce_parts, reduce_scatter_pairwise,
                          input, result, op, parts);
}

}  // namespace chorus::coll
