// Broadcast.
#include <ranges>

#include "coll/algorithms/hierarchical.hpp"
#include "coll/algorithms/trees.hpp"
#include "coll/operations.hpp"
#include "coll/shm/shared_area.hpp"

namespace chorus::coll {

/// ceil(log P) steps of n bytes.
Task bcast_binomial(Collective coll, Buffer data, Rank root) {
    const BinomialTree tree(coll, root);
    co_await coll.receive(data, tree.parent());
    for (int distance = tree.farthest_child(); distance > 0; distance /= 2) coll.post_send(data, coll.right(distance));
    co_await coll.wait();
}

namespace {

Task bcast_self(Collective /*coll*/, Buffer /*data*/, Rank /*root*/) { return {}; }

/// One step, with (P - 1)n bytes leaving the root.
Task bcast_linear(Collective coll, Buffer data, Rank root) {
    if (coll.rank() != root) coll.post_receive(data, root);
    for (int step = 1; coll.rank() == root && step < coll.size(); ++step) coll.post_send(data, coll.right(step));
    return {};
}

Task bcast_linear_when_awaited(Collective coll, Buffer data, Rank root) { co_await bcast_linear(coll, data, root); }

/// As a step of a hierarchical collective, it is called before the root has the data.
Task bcast_direct(Collective coll, Buffer data, Rank root) {
    return coll.is_step() ? bcast_linear_when_awaited(coll, data, root) : bcast_linear(coll, data, root);
}

/// About log4 P steps, in each of which a rank sends up to 3n bytes.
template <class Tree>
Task bcast_down(Collective coll, Buffer data, Rank root) {
    const Tree tree(coll, root);
    co_await coll.receive(data, tree.parent);
    for (const Rank child : std::views::reverse(tree.children)) coll.post_send(data, child);
}

/// The root deals out P pieces, which then go round a ring: P steps, and 2n bytes through each rank.
Task bcast_scatter_allgather(Collective coll, Buffer data, Rank root) {
    const Blocks pieces(data, divide_up(data.size(), coll.size()));
    co_await scatter_linear(coll, pieces, pieces[coll.rank()], root);
    const Rank to = coll.right(1) != root ? coll.right(1) : proc_null;
    const Rank from = coll.rank() != root ? coll.left(1) : proc_null;
    for (int step = 1; step < coll.size(); ++step)
        co_await coll.exchange(pieces[coll.left(step - 1)], to, pieces[coll.left(step)], from);
}

/// Segments flow down a chain: P + n / segment steps, and n bytes through each rank.
Task bcast_pipeline(Collective coll, Buffer data, Rank root) {
    const Rank to = coll.right(1) != root ? coll.right(1) : proc_null;
    const Rank from = coll.rank() != root ? coll.left(1) : proc_null;
    for (Count offset = 0; offset < data.size(); offset += segment_bytes) {
        co_await coll.receive(data.slice(offset, segment_bytes), from);
        coll.post_send(data.slice(offset, segment_bytes), to);
    }
}

/// The root writes a piece while the others read the one before: each byte is written once.
Task bcast_in_area(Collective coll, Buffer data, Rank root) {
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    // Small pieces overlap the two sides' copying. Where ranks take turns on a CPU, large ones save task switches.
    const bool over_all_cells =
        coll.worker().tuning.task_switch_per_step && coll.size() > 2 && data.size() > SharedArea::small_cell;
    const Count step = over_all_cells ? std::min(coll.size(), 8) * SharedArea::large_cell : SharedArea::half_cell;
    const Rank first_cell = over_all_cells ? 0 : root;
    for (Count offset = last_piece(data.size(), step); offset >= 0; offset -= step) {
        const Buffer piece = data.slice(offset, step);
        if (coll.rank() == root) area.fill(area.coming_cell(first_cell, data.size()), piece);
        co_await area.barrier(coll, data.size());
        area.check_note(coll, root, data.size());
        if (coll.rank() != root) piece.unpack(area.cell(first_cell, data.size()));
    }
}

/// The same with a stage in between: the ranks of each other domain copy a slice each into their leader's cell, and
/// read the piece there. So each byte crosses to a domain once, however many caches that has.
Task bcast_by_domain(Collective coll, Buffer data, Rank root) {
    constexpr Count cell = SharedArea::large_cell;
    constexpr Count step = SharedArea::half_cell;
    SharedArea& area = coll.area();
    const SharedArea::Use use(area);
    const Ranks& domain = area.own_domain();
    const bool with_root = std::ranges::count(domain, root) > 0;
    const Count place = std::ranges::find(domain, coll.rank()) - domain.begin();
    const auto piece_at = [&](Count offset) { return data.slice(offset >= 0 ? offset : data.size(), step); };
    for (Count offset = last_piece(data.size(), step); offset >= -step; offset -= step) {
        const Buffer piece = piece_at(offset);
        if (coll.rank() == root) area.fill(area.own_cell(cell), piece);
        co_await area.barrier(coll, data.size());
        area.check_note(coll, root, data.size());
        if (with_root) {
            if (coll.rank() != root) piece.unpack(area.cell(root, cell));
            continue;
        }
        const Count each = round_up(divide_up(piece.size(), std::ssize(domain)), cache_line);
        const Buffer slice = Buffer(area.cell(root, cell), piece.size()).slice(place * each, each);
        if (!slice.empty()) slice.pack(area.coming_cell(domain.front(), cell) + place * each);
        piece_at(offset + step).unpack(area.cell(domain.front(), cell));
    }
}

Task bcast_shared(Collective coll, Buffer data, Rank root) {
    const bool by_domain = data.size() > SharedArea::small_cell && coll.area().group().locality().by_domain.size() > 1;
    const auto fallback = data.size() >= 16 * KiB * coll.size() ? bcast_scatter_allgather : bcast_binomial;
    return in_shared_area(coll, data.size(), by_domain ? bcast_by_domain : bcast_in_area, fallback, data, root);
}

/// To rank 0 of the other group, and down a tree from there.
Task bcast_inter(Collective coll, Buffer data, Rank root) {
    if (root == chorus::root) coll.post_send(data, 0);
    if (root < 0) co_return;
    if (coll.rank() == 0) co_await coll.receive(data, root);
    co_await bcast_binomial(coll.local(), data, 0);
}

}  // namespace

// clang-format off
constinit const Catalog<Buffer, Rank> bcast{"bcast", common_size, {
    {"self", Provider::self, bcast_self},
    {"shared", Provider::shared, bcast_shared,
     {.when = [](RuleInput s) { return s.ranks > 2 && s.bytes > (s.oversubscribed && s.ranks >= 16 ? KiB : 16 * KiB); }}},
    {"direct", Provider::shared, bcast_direct,
     {.when = [](RuleInput s) { return s.oversubscribed && !s.few_ranks && s.ranks <= 12; }}},
    {"levels", Provider::shared, bcast_down<LevelTree>, {.when = [](RuleInput s) { return s.level_by_level; }}},
    {"hierarchical", Provider::hierarchical, bcast_hierarchical},
    {"linear", Provider::general, bcast_linear,
     {.when = [](RuleInput s) { return s.few_ranks; }}},
    {"pipeline", Provider::general, bcast_pipeline,
     {.when = [](RuleInput s) { return s.bytes >= 4 * segment_bytes * s.ranks; }}},
    {"scatter_allgather", Provider::general, bcast_scatter_allgather,
     {.when = [](RuleInput s) { return !s.oversubscribed && s.bytes >= 16 * KiB * s.ranks; }}},
    {"knomial", Provider::general, bcast_down<KnomialTree>, {.when = short_and_far}},
    {"binomial", Provider::general, bcast_binomial},
    {"inter", Provider::inter, bcast_inter},
}};
// clang-format on

}  // namespace chorus::coll
