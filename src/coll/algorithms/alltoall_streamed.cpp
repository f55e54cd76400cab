// Long blocks through a shared area. A rank's blocks make one stream, of which it shows a cell's worth in each round.
//
// That copies twice, but the cells stay in the cache however much data passes, and no page has to be pinned for the
// kernel's single copy. The price is that all ranks move in step.
#include "coll/algorithms/alltoall.hpp"
#include "coll/shm/shared_area.hpp"

namespace chorus::coll {
namespace {

/// Where a block lies in its sender's stream.
struct Stretch {
    Count start;
    Count end;
};

/// Calls copy(part of `block`, its offset in the cell) if the cell that begins at `shown` in the stream has some of it.
void in_cell(Count shown, Stretch stretch, const Buffer& block, auto copy) {
    const Count start = std::max(stretch.start, shown);
    const Count end = std::min(stretch.end, shown + SharedArea::large_cell);
    if (start < end) copy(block.slice(start - stretch.start, end - start), start - shown);
}

}  // namespace

Task stream_through_cells(Collective coll, Blocks send, Blocks receive) {
    constexpr Count cell = SharedArea::large_cell;
    SharedArea& area = coll.area();
    PoolVector<Stretch> outgoing(coll.size());
    Count length = 0;
    for (int step = 1; step < coll.size(); ++step) {
        const Count start = std::exchange(length, length + send[coll.right(step)].size());
        outgoing[coll.right(step)] = {start, length};
    }
    bytes_of_all(outgoing).pack(area.own_cell(cell));
    co_await area.barrier(coll, length);

    PoolVector<Stretch> incoming(coll.size());
    for (Rank from = 0; from < coll.size(); ++from) {
        length = std::max(length, area.note_of(from));
        incoming[from] = load<Stretch>(area.cell(from, cell) + coll.rank() * sizeof(Stretch));
        const Count size = incoming[from].end - incoming[from].start;
        if (size > receive[from].size()) coll.report_mismatch(from, size, receive[from].size());
    }
    coll.copy_own(send[coll.rank()], receive[coll.rank()]);
    // So much would be evicted before the program reads it, and an ordinary store would first fetch its line.
    const bool past_caches = length * coll.size() >= 64 * MiB;
    for (Count shown = 0; shown < length; shown += cell) {
        for (Rank to = 0; to < coll.size(); ++to)
            in_cell(shown, outgoing[to], send[to],
                    [&](const Buffer& part, Count at) { part.pack(area.own_cell(cell) + at); });
        co_await area.barrier(coll);
        for (Rank from = 0; from < coll.size(); ++from) {
            in_cell(shown, incoming[from], receive[from], [&](const Buffer& part, Count at) {
                const std::byte* data = area.cell(from, cell) + at;
                past_caches&& CopyPolicy::suits(part) ? copy_non_temporal(part.data(), data, part.size())
                                                      : part.unpack(data);
            });
        }
    }
}

}  // namespace chorus::coll
