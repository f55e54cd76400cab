#include "construct/reordering.hpp"

#include "coll/combine.hpp"
#include "coll/lists.hpp"
#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "comm/node_layout.hpp"
#include "construct/communicators.hpp"
#include "construct/strips.hpp"

namespace chorus {
namespace {

/// A grid's orders are compared on at most this many nodes.
constexpr int most_sampled = 64;

/// Each node's part of the first `size` ranks. Nodes are numbered by their first ranks, so those with a part come
/// first.
std::vector<RangeList> parts_of_nodes(const NodeLayout& layout, int size) {
    std::vector<RangeList> parts;
    for (const RangeList& ranks : layout.ranks()) {
        if (ranks[0] >= size) break;
        RangeList& part = parts.emplace_back();
        for (const RangeList::Range& range : ranks.ranges()) {
            if (range.first < size)
                part.append(range.first, std::min(range.count, (size - 1 - range.first) / range.stride + 1),
                            range.stride);
        }
    }
    return parts;
}

Count edges_within(const Grid& grid, const NodeLayout& layout, const RangeList& part) {
    const int node = layout.node_of(part[0]);
    Count edges = 0;
    for (const Rank rank : part) {
        for (int d = 0; d < grid.dimension_count(); ++d) {
            const Rank next = grid.shifted(rank, d, 1);
            edges += next != proc_null && next != rank && layout.node_of(next) == node ? 1 : 0;
        }
    }
    return edges;
}

RangeList order_for(const Comm& parent, const Placement& placement) {
    std::vector<RangeList::Iterator> next_rank;
    for (const RangeList& ranks : parent.group->layout().ranks()) next_rank.push_back(ranks.begin());
    RangeList order;
    for (const int node : placement) order.push_back(*next_rank[node]++);
    return order;
}

/// On one node there is nothing to agree on, so the members only wait for each other. Says whether that is so.
bool meet_if_on_one_node(Comm& parent) {
    if (!parent.group->shares_memory()) return false;
    await_members(parent);
    return true;
}

/// Brings all edges to rank 0. A binomial tree spares it a connection to every rank.
Task collect_edges(Collective coll, std::vector<Edge>* edges) {
    for (int distance = 1; distance < coll.size(); distance *= 2) {
        if ((coll.rank() & distance) != 0) {
            co_await exchange_lists<Edge>(coll, *edges, coll.rank() - distance, edges, proc_null);
            co_return;
        }
        if (coll.rank() + distance < coll.size())
            co_await exchange_lists<Edge>(coll, {}, proc_null, edges, coll.rank() + distance);
    }
}

}  // namespace

RangeList order_for_grid(const Comm& parent, const Grid& grid, int size) {
    if (parent.group->shares_memory()) return {0, size};
    const NodeLayout& layout = parent.group->layout();
    const std::vector<RangeList> parts = parts_of_nodes(layout, size);
    const int nodes = static_cast<int>(parts.size());
    RangeList by_node;
    std::vector<Strips::Run> sample;
    Count present_edges = 0;
    for (int node = 0; node < nodes; ++node) {
        // Each node has the same chance. Nodes at even intervals might all be at the same place in their columns.
        if (mix(1, node) % (nodes - node) < most_sampled - sample.size()) {
            sample.push_back({by_node.size(), parts[node].size()});
            present_edges += edges_within(grid, layout, parts[node]);
        }
        by_node.append(parts[node]);
    }
    const Strips strips(grid, sample);
    return strips.edges_within_runs > present_edges ? by_node.select(strips.places()) : RangeList(0, size);
}

RangeList order_for_graph(Comm& parent, const Adjacency& destinations) {
    std::vector<Edge> edges;
    for (int i = 0; i < destinations.degree(); ++i) {
        const int weight = destinations.weights.empty() ? 1 : destinations.weights[i];
        if (destinations.ranks[i] != proc_null) edges.push_back({parent.rank(), destinations.ranks[i], weight});
    }
    run_blocking(parent, [&](const Collective& coll) { return collect_edges(coll, &edges); });

    Placement placement(parent.size());
    if (parent.rank() == 0) {
        for (Rank rank = 0; rank < parent.size(); ++rank) placement[rank] = parent.group->layout().node_of(rank);
        placement = better_placement(edges, placement).value_or(placement);
    }
    const Buffer bytes = bytes_of_all(placement);
    run_blocking(parent, coll::bcast, {.bytes = bytes.size()}, bytes, 0);
    return order_for(parent, placement);
}

bool agree_to_reorder(Comm& parent, bool asked, const Grid& grid) {
    if (meet_if_on_one_node(parent)) return false;
    std::uint64_t hash = 0;
    for (int d = 0; d < grid.dimension_count(); ++d)
        hash = mix(mix(hash, grid.dimensions[d]), grid.periodic[d] ? 1 : 0);
    const Count wish = asked ? static_cast<Count>(hash / 2 | 1) : 0;
    std::array least{wish, -wish};
    combine_numbers(parent, OpKind::min, least);
    return least[0] != 0 && least[0] == -least[1];
}

bool agree_to_reorder(Comm& parent, bool asked, Count edges) {
    if (meet_if_on_one_node(parent)) return false;
    // A rank that does not ask makes the total too large.
    return combine_number(parent, OpKind::sum, asked ? edges : most_edges_to_reorder + 1) <= most_edges_to_reorder;
}

}  // namespace chorus
