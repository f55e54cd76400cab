// Alltoall, alltoallv and alltoallw, which differ only in how their blocks are described. In place, `send == receive`.
#include "coll/algorithms/alltoall.hpp"

#include "coll/operations.hpp"
#include "coll/shm/shared_area.hpp"

namespace chorus::coll {
namespace {

/// With more, the directory of its blocks would take much of a rank's cell.
constexpr int most_ranks_in_area = 1024;

/// Exchanges with the peers at distances [first, last). The receives are posted while the messages travel.
void post_exchanges(const Collective& coll, const Blocks& send, const Blocks& receive, int first, int last) {
    for (int step = first; step < last; ++step) coll.post_send(send[coll.right(step)], coll.right(step));
    for (int step = first; step < last; ++step) coll.post_receive_up_to(receive[coll.left(step)], coll.left(step));
}

/// Everything at once: one step, with up to 2(P - 1) operations pending.
[[gnu::flatten]] Task alltoall_linear(Collective coll, Blocks send, Blocks receive) {
    post_exchanges(coll, send, receive, 1, coll.size());
    coll.copy_own(send[coll.rank()], receive[coll.rank()]);
    return {};
}

/// Like linear, but a peer is added only as earlier ones finish, so about 2 * `window` operations are pending at most.
Task shift_in_window(Collective coll, Blocks send, Blocks receive, Straight straight, int window) {
    for (int step = 1; step < coll.size(); ++step) {
        coll.post_send(straight(coll, send, coll.right(step)), coll.right(step));
        coll.post_receive_up_to(straight(coll, receive, coll.left(step)), coll.left(step));
        co_await coll.wait(2 * (window - 1));
    }
    coll.copy_own(send[coll.rank()], receive[coll.rank()]);
}

Task alltoall_windowed(Collective coll, Blocks send, Blocks receive) {
    return shift_in_window(coll, send, receive, {}, 16);
}

/// Ranks whose numbers add up to `step` swap blocks, a segment at a time. If a segment cannot leave at once, its
/// replacement waits in scratch memory, and as many are under way as that holds. All ranks go through the swaps in one
/// order, so none waits in a circle.
Task swap_in_place(Collective coll, Blocks blocks, Straight straight) {
    constexpr Count most_bytes = 4 * segment_bytes;
    constexpr int most_pending = 128;
    const Scratch scratch(std::min(blocks.total_size(coll.size()), most_bytes));
    Buffer unused = bytes_of_all(scratch);
    PoolVector<Buffer> to_replace;
    const auto replace_all = [&] {
        for (unused = bytes_of_all(scratch); const Buffer& segment : to_replace)
            copy(std::exchange(unused, unused.after(segment.size())), segment);
        to_replace.clear();
        unused = bytes_of_all(scratch);
    };
    for (int step = 0; step < coll.size(); ++step) {
        const Rank partner = (step + coll.size() - coll.rank()) % coll.size();
        const Buffer block = partner != coll.rank() ? straight(coll, blocks, partner) : Buffer();
        for (Count offset = 0; offset < block.size(); offset += segment_bytes) {
            const Buffer segment = block.slice(offset, segment_bytes);
            const bool is_full = segment.size() > unused.size();
            co_await coll.wait(is_full ? 0 : most_pending);
            if (is_full) replace_all();
            if (coll.post_send_and_test(segment, partner)) {
                coll.post_receive(segment, partner);
            } else {
                coll.post_receive(std::exchange(unused, unused.after(segment.size())).first(segment.size()), partner);
                to_replace.push_back(segment);
            }
        }
    }
    co_await coll.wait();
    replace_all();
}

/// One peer each way per step, so no rank is flooded: P - 1 steps, and empty blocks cost nothing.
Task shift_pairwise(Collective coll, Blocks send, Blocks receive) {
    coll.copy_own(send[coll.rank()], receive[coll.rank()]);
    for (int step = 1; step < coll.size(); ++step) {
        post_exchanges(coll, send, receive, step, step + 1);
        co_await coll.wait();
    }
}

Task alltoall_pairwise(Collective coll, Blocks send, Blocks receive) {
    return send == receive ? swap_in_place(coll, receive, {}) : shift_pairwise(coll, send, receive);
}

/// A block that has d places to go makes a hop for each bit of d: ceil(log P) steps, each with half of all blocks.
Task alltoall_bruck(Collective coll, Blocks send, Blocks receive) {
    const Count size = receive[0].size();
    const Scratch scratch(2 * size * coll.size());
    const Blocks by_distance(bytes_of_all(scratch), size);
    const Buffer outgoing = bytes_of_all(scratch).after(size * coll.size());
    const Buffer incoming = outgoing.after(size * (coll.size() / 2));
    for (int distance = 0; distance < coll.size(); ++distance)
        coll.copy_own(send[coll.ahead(distance)], by_distance[distance]);
    for (int hop = 1; hop < coll.size(); hop *= 2) {
        Count moved = 0;
        for (int distance = hop; distance < coll.size(); distance = (distance + 1) | hop, moved += size) {
            copy(by_distance[distance], outgoing.after(moved));
        }
        co_await coll.exchange(outgoing.first(moved), coll.ahead(hop), incoming.first(moved), coll.behind(hop));
        moved = 0;
        for (int distance = hop; distance < coll.size(); distance = (distance + 1) | hop, moved += size) {
            copy(incoming.after(moved), by_distance[distance]);
        }
    }
    for (int distance = 0; distance < coll.size(); ++distance)
        copy(by_distance[distance], receive[coll.behind(distance)]);
}

/// Whether every rank has noted bytes to stream, and so many that most are busy in most rounds.
bool all_would_stream(const Collective& coll) {
    Count total = 0;
    Count most = 0;
    for (Rank rank = 0; rank < coll.size(); ++rank) {
        const Count bytes = coll.area().note_of(rank);
        if (bytes == 0) return false;
        total += bytes;
        most = std::max(most, bytes);
    }
    return 2 * total >= most * coll.size();
}

void post_straight(const Collective& coll, const Blocks& send, const Blocks& receive, Straight straight) {
    for (int step = 1; step < coll.size(); ++step) {
        coll.post_receive_up_to(straight(coll, receive, coll.left(step)), coll.left(step));
        coll.post_send(straight(coll, send, coll.right(step)), coll.right(step));
    }
}

/// Each rank packs its short blocks into its cell, behind a directory: one barrier. Longer blocks go as messages,
/// unless all ranks have so much that it is better streamed. A rank that has, holds its messages back until it knows.
Task alltoall_in_area(Collective coll, Blocks send, Blocks receive) {
    struct Entry {
        std::uint32_t offset;
        std::uint32_t size;
    };
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Count longest = SharedArea::large_cell / coll.size() - Count{sizeof(Entry)};
    const bool in_place = send == receive;
    std::byte* own = area.own_cell(SharedArea::large_cell);
    Count used = coll.size() * Count{sizeof(Entry)};
    Count bulk = 0;
    bool has_long = false;
    for (int step = 1; step < coll.size(); ++step) {
        const Rank to = coll.right(step);
        const Buffer outgoing = send[to];
        has_long |= std::max(outgoing.size(), receive[to].size()) > longest;
        store(own + to * sizeof(Entry), Entry{static_cast<std::uint32_t>(used),
                                              static_cast<std::uint32_t>(std::min(outgoing.size(), longest + 1))});
        if (outgoing.size() <= longest) {
            area.fill(own + used, outgoing);
            used += outgoing.size();
        } else if (!outgoing.on_device()) {
            bulk += outgoing.size();
        }
    }
    // A nonblocking exchange cannot count on all ranks to take each round.
    if (bulk < coll.worker().tuning.alltoall_stream_from || in_place || area.purpose() == SharedArea::for_overlap)
        bulk = 0;
    if (has_long && bulk == 0 && !in_place) post_straight(coll, send, receive, {longest});
    const SharedArea::Barrier arrived = area.barrier(coll, bulk);
    if (bulk == 0) coll.copy_own(send[coll.rank()], receive[coll.rank()]);
    co_await arrived;
    if (bulk > 0) {
        if (all_would_stream(coll)) {
            co_await stream_through_cells(coll, send, receive);
            co_return;
        }
        post_straight(coll, send, receive, {longest});
        coll.copy_own(send[coll.rank()], receive[coll.rank()]);
    }
    bool sends_from_cells = false;
    for (int step = 1; step < coll.size(); ++step) {
        const Rank from = coll.left(step);
        const std::byte* cell = area.cell(from, SharedArea::large_cell);
        const auto entry = load<Entry>(cell + coll.rank() * sizeof(Entry));
        const Buffer room = receive[from];
        place_block(coll, from, cell + entry.offset, entry.size, room, longest);
        sends_from_cells |= room.size() > longest && entry.size <= longest;
    }
    if (in_place) co_await swap_in_place(coll, receive, {longest});
    if (sends_from_cells) co_await coll.wait();
}

Task alltoall_by_messages(Collective coll, Blocks send, Blocks receive) {
    return exchange_straight(coll, send, receive, {});
}

Task alltoall_shared(Collective coll, Blocks send, Blocks receive) {
    return in_shared_area(coll, SharedArea::large_cell, alltoall_in_area, alltoall_by_messages, send, receive);
}

Task stream_in_area(Collective coll, Blocks send, Blocks receive) {
    const SharedArea::Use use(coll.area());
    co_await stream_through_cells(coll, send, receive);
}

Task alltoall_streamed(Collective coll, Blocks send, Blocks receive) {
    if (coll.size() > most_ranks_in_area) return alltoall_by_messages(coll, send, receive);
    return in_shared_area(coll, SharedArea::large_cell, stream_in_area, alltoall_by_messages, send, receive);
}

/// Everything at once, as the groups' sizes may differ.
Task alltoall_inter(Collective coll, Blocks send, Blocks receive) {
    post_exchanges(coll, send, receive, 0, coll.size());
    return {};
}

using Exchange = Catalog<Blocks, Blocks>;

constexpr Exchange::Row self{"self", Provider::self, alltoall_pairwise};
constexpr Exchange::Row shared{"shared", Provider::shared, alltoall_shared, {.when = [](RuleInput s) {
                                   return s.ranks > 2 && s.ranks <= most_ranks_in_area;
                               }}};
constexpr Exchange::Row streamed{
    "streamed", Provider::shared, alltoall_streamed, {.when = on_request, .needs_separate_buffers = true}};
constexpr Exchange::Row by_node{"hierarchical", Provider::hierarchical, alltoall_by_node, {.when = [](RuleInput s) {
                                    return s.ranks >= 2 * s.nodes && s.bytes <= 4 * KiB;
                                }}};
constexpr Exchange::Row linear{
    "linear",
    Provider::general,
    alltoall_linear,
    {.when = [](RuleInput s) { return s.oversubscribed || s.ranks <= 32; }, .needs_separate_buffers = true}};
constexpr Exchange::Row windowed{"windowed", Provider::general, alltoall_windowed, {.needs_separate_buffers = true}};
constexpr Exchange::Row pairwise{"pairwise", Provider::general, alltoall_pairwise};
constexpr Exchange::Row inter{"inter", Provider::inter, alltoall_inter};
constexpr Exchange::Row bruck{
    "bruck", Provider::general, alltoall_bruck, {.when = [](RuleInput s) { return s.ranks >= 8 && s.bytes <= 512; }}};

}  // namespace

/// Its window is wide, because a nonblocking exchange moves on only within calls.
Task exchange_straight(Collective coll, Blocks send, Blocks receive, Straight straight) {
    return send == receive ? swap_in_place(coll, receive, straight)
                           : shift_in_window(coll, send, receive, straight, 64);
}

constinit const Exchange alltoall{
    "alltoall", common_size, {self, shared, streamed, by_node, bruck, linear, windowed, pairwise, inter}};
constinit const Exchange alltoallv{
    "alltoallv", no_common_size, {self, shared, streamed, by_node, linear, windowed, pairwise, inter}};
constinit const Exchange alltoallw{
    "alltoallw", no_common_size, {self, shared, streamed, by_node, linear, windowed, pairwise, inter}};

}  // namespace chorus::coll
