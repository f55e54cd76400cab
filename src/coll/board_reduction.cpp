#include "coll/board_reduction.hpp"

#include "coll/board.hpp"
#include "coll/operations.hpp"

namespace chorus::coll {
namespace {

/// Predefined types start at their base address, so this is all that an array of one takes in a cell.
Count span_of(const Array& array) { return array.count * array.type->extent(); }

/// Combines the ranks' arrays, which lie `offset` bytes into their cells, from the last rank down. `total` is not
/// `own`.
void fold(const Collective& coll, const Reduction& op, Count cell_bytes, Count offset, const Array& own,
          const Array& total) {
    const auto operand = [&](Rank rank) {
        return rank == coll.rank() ? own : own.at(coll.board().cell(rank, cell_bytes) + offset);
    };
    Array partial = operand(coll.size() - 1);
    for (Rank rank = coll.size() - 2; rank >= 0; --rank, partial = total) op.combine(operand(rank), partial, total);
    if (coll.size() == 1) copy(partial, total);
}

/// Whoever wants the result reads all P arrays: one meeting, and Pn bytes for each such rank.
Task reduce_whole(Collective coll, Array input, Array result, Reduction op, Rank root) {
    Board& board = coll.board();
    const Board::Turn turn(board);
    const Count bytes = span_of(input);
    const Array own = input.at(board.own_cell(bytes));
    copy(input, own);
    co_await board.meet(coll, bytes);
    if (root != everyone && root != coll.rank()) co_return;
    board.check_note(coll, coll.right(1), bytes);
    fold(coll, op, bytes, 0, own, result);
}

/// Each rank combines one slice of all arrays, and shows the result: two meetings a cell's worth, and 3n bytes a rank.
Task reduce_slices(Collective coll, Array input, Array result, Reduction op, Rank root) {
    constexpr Count cell = Board::large_cell;
    Board& board = coll.board();
    const Board::Turn turn(board);
    const Count step = cell / input.type->extent();
    for (Count first = 0; first < input.count; first += step) {
        const Array piece = input.part(first, step);
        const Partition slices = Partition::even(piece.count, coll.size());
        const Array own = slices.of(piece, coll.rank());
        const Count own_first = std::min(slices.first(coll.rank()), piece.count);
        const Array shown = piece.at(board.own_cell(cell));
        copy(piece.part(0, own_first), shown);
        copy(piece.part(own_first + own.count, step), shown.part(own_first + own.count, step));
        co_await board.meet(coll, span_of(input));
        board.check_note(coll, coll.right(1), span_of(input));

        fold(coll, op, cell, own_first * input.type->extent(), own, own.at(board.own_cell(cell)));
        co_await board.meet(coll);
        for (int distance = 0; (root == everyone || root == coll.rank()) && distance < coll.size(); ++distance) {
            const Array slice = slices.of(result.part(first, step), coll.right(distance));
            copy(slice.at(board.cell(coll.right(distance), cell)), slice);
        }
    }
}

Task reduce_by_messages(Collective coll, Array input, Array result, Reduction op, Rank root) {
    co_await reduce_linear(coll, input, result, op, root == everyone ? 0 : root);
    if (root == everyone) co_await bcast_binomial(coll, result, 0);
}

}  // namespace

Task reduce_shared(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Count bytes = span_of(input);
    const bool short_enough = bytes <= Board::small_cell || bytes * coll.size() <= 32 * KiB;
    return on_board(coll, bytes, short_enough ? reduce_whole : reduce_slices, reduce_by_messages, input, result, op,
                    root);
}

}  // namespace chorus::coll
