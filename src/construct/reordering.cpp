#include "construct/reordering.hpp"

#include "coll/combine.hpp"
#include "coll/lists.hpp"
#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "comm/node_layout.hpp"
#include "construct/communicators.hpp"

namespace chorus {
namespace {

/// Where the first `size` ranks are. Nodes are numbered by their first ranks, so those that are used come first.
Placement present_placement(const Comm& comm, int size) {
    const NodeLayout& layout = comm.group->layout();
    Placement placement(size);
    for (int node = 0; node < layout.node_count(); ++node) {
        for (const Rank rank : layout.ranks[node]) {
            if (rank < size) placement[rank] = node;
        }
    }
    return placement;
}

RangeList order_for(const Comm& parent, const Placement& placement) {
    std::vector<RangeList::Iterator> next_rank;
    for (const RangeList& ranks : parent.group->layout().ranks) next_rank.push_back(ranks.begin());
    RangeList order;
    for (const int node : placement) order.push_back(*next_rank[node]++);
    return order;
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
    const std::optional<Placement> better = better_placement(grid, present_placement(parent, size));
    return better ? order_for(parent, *better) : RangeList(0, size);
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
        placement = present_placement(parent, parent.size());
        placement = better_placement(edges, placement).value_or(placement);
    }
    const Buffer bytes = bytes_of_all(placement);
    run_blocking(parent, coll::bcast, {.bytes = bytes.size()}, bytes, 0);
    return order_for(parent, placement);
}

bool agree_to_reorder(Comm& parent, bool asked, Count edges) {
    if (parent.group->shares_memory()) {
        await_members(parent);
        return false;
    }
    // A rank that does not ask makes the total too large.
    return combine_number(parent, OpKind::sum, asked ? edges : most_edges_to_reorder + 1) <= most_edges_to_reorder;
}

}  // namespace chorus
