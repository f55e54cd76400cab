#include "coll/shm/ring_reduction.hpp"

#include "coll/operations.hpp"
#include "coll/shm/folder.hpp"

namespace chorus::coll {
namespace {

constexpr Count cell = SharedArea::large_cell;

/// Cuts the longest part into nearly equal pieces that fit a cell.
Count piece_length(const Collective& coll, const Array& input, const Partition& parts) {
    const Count longest = parts.longest(input, coll.size());
    return divide_up(longest, divide_up(longest, cell / input.type->extent()));
}

/// Leaves in each rank's cell the total of one piece of its part. The order is that of reduce_scatter_ring().
Task go_round(Collective coll, Array input, Reduction op, Partition parts, Count first, Count length) {
    SharedArea& area = coll.area();
    std::byte* const sums = area.coming_cell(0, cell);
    for (int step = 1; step <= coll.size(); ++step) {
        const Array own = parts.of(input, coll.left(step)).part(first, length);
        const Array sum = own.at(sums + coll.left(step) * cell);
        // A total must lie in the cells of the last round, or the next round could overwrite it while it is being read.
        step == 1 ? copy(own, sum) : op.combine(sum, own, step < coll.size() ? sum : own.at(area.own_cell(cell)));
        co_await area.barrier(coll, bytes_in_cell(input, op));
        area.check_note(coll, coll.right(1), bytes_in_cell(input, op));
    }
}

Task reduce_in_area(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const SharedArea::Use use(coll.area());
    const Partition parts = Partition::even(input.count, coll.size());
    const Count length = piece_length(coll, input, parts);
    for (Count first = last_piece(parts.first(1), length); first >= 0; first -= length) {
        co_await go_round(coll, input, op, parts, first, length);
        for (int step = 0; wants_result(coll, root) && step < coll.size(); ++step)
            take(op, coll.area().cell(coll.right(step), cell), parts.of(result, coll.right(step)).part(first, length));
    }
}

Task reduce_by_messages(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Partition parts = Partition::even(input.count, coll.size());
    const ScratchArray own(parts.of(input, coll.rank()));
    co_await reduce_scatter_ring(coll, input, own, op, parts);
    co_await share_parts(coll, own, result, root);
}

/// It goes forwards, so that in place the result overwrites only what has been added.
Task reduce_scatter_in_area(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    const SharedArea::Use use(coll.area());
    const Count length = piece_length(coll, input, parts);
    const Array own = result.part(0, parts.of(input, coll.rank()).count);
    for (Count first = 0, end = parts.longest(input, coll.size()); first < end; first += length) {
        co_await go_round(coll, input, op, parts, first, length);
        take(op, coll.area().cell(coll.rank(), cell), own.part(first, length));
    }
}

}  // namespace

/// The program's own operation would need its operands unpacked at every step.
bool suits_ring(const Collective& coll, const Array& input, const Reduction& op) {
    constexpr Count shortest_part = 32 * KiB;  // Below this, the barriers cost more than the copies.
    return op.predefined() && coll.size() > 2 && input.type->extent() <= cell &&
           bytes_in_cell(input, op) >= shortest_part * coll.size();
}

Task reduce_in_ring(const Collective& coll, const Array& input, const Array& result, const Reduction& op, Rank root) {
    return in_shared_area(coll, cell, reduce_in_area, reduce_by_messages, input, result, op, root);
}

Task reduce_scatter_in_ring(const Collective& coll, const Array& input, const Array& result, const Reduction& op,
                            Partition parts) {
    return in_shared_area(coll, cell, reduce_scatter_in_area, reduce_scatter_ring, input, result, op, parts);
}

}  // namespace chorus::coll
