// The reductions of a shared area, with messages in the place of its cells.
#include "coll/operations.hpp"
#include "coll/shm/folder.hpp"
#include "coll/shm/shared_reduction.hpp"

namespace chorus::coll {
namespace {

/// What takes the place of cells that hold arrays `like` that one.
class PrivateCells {
public:
    PrivateCells(const Reduction& op, const Array& like, int count)
        : op_(op), like_(like), each_(round_up(bytes_in_cell(like, op), cache_line)), memory_(each_ * count) {}

    [[nodiscard]] std::byte* place(int index) const { return memory_.data() + index * each_; }
    [[nodiscard]] Buffer operator[](int index) const {
        return op_.predefined() ? Buffer(like_.at(place(index))) : Buffer(place(index), bytes_in_cell(like_, op_));
    }

private:
    Reduction op_;
    Array like_;
    Count each_;
    Scratch memory_;
};

/// Each rank gets its part of every array, and combines those: one step, and n bytes each way.
Task combine_parts(Collective coll, Array input, Array result, Reduction op, Partition parts, const Teams* teams) {
    const Array own = parts.of(input, coll.rank());
    const PrivateCells cells(op, own, coll.size());
    for (int step = 1; step < coll.size(); ++step) {
        coll.post_receive(cells[coll.left(step)], coll.left(step));
        coll.post_send(parts.of(input, coll.right(step)), coll.right(step));
    }
    copy(own, cells[coll.rank()]);
    co_await coll.wait();
    const Folder folder(op, own);
    for (const Ranks& team : *teams)
        folder.fold(team, own, [&](Rank rank) { return cells.place(rank); }, cells.place(team.front()));
    copy(cells[0], result);
}

}  // namespace

/// Up the locality tree, and down a binomial one.
Task reduce_whole_by_messages(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const PrivateCells total(op, input, 1);
    copy(input, total[0]);
    for (const Ranks& team : coll.area().group().locality().tree) {
        if (std::ranges::count(team, coll.rank()) == 0) continue;
        if (team.front() != coll.rank()) {
            co_await coll.send(total[0], team.front());
            break;
        }
        const PrivateCells cells(op, input, static_cast<int>(team.size()));
        for (int member = 1; member < std::ssize(team); ++member) coll.post_receive(cells[member], team[member]);
        co_await coll.wait();
        const auto place_of = [&](Rank rank) {
            return rank == coll.rank() ? total.place(0)
                                       : cells.place(static_cast<int>(std::ranges::find(team, rank) - team.begin()));
        };
        Folder(op, input).fold(team, input, place_of, total.place(0));
    }
    co_await bcast_binomial(coll, total[0], 0);
    if (wants_result(coll, root)) copy(total[0], result);
}

Task reduce_slices_by_messages(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Partition slices = Partition::even(input.count, coll.size());
    const ScratchArray own(slices.of(input, coll.rank()));
    co_await combine_parts(coll, input, own, op, slices, &teams_for_slices(coll, op));
    co_await share_parts(coll, own, result, root);
}

Task share_parts(Collective coll, Array own, Array result, Rank root) {
    const Partition parts = Partition::even(result.count, coll.size());
    const PoolVector<Buffer> all = parts.buffers(result, wants_result(coll, root) ? coll.size() : 0);
    const Task share = root == everyone ? allgather_bruck(coll, own, Blocks(all.data()))
                                        : gather_linear(coll, own, Blocks(all.data()), root);
    co_await share;
}

Task reduce_parts_by_messages(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    return combine_parts(coll, input, result, op, parts, &coll.area().group().locality().flat);
}

}  // namespace chorus::coll
