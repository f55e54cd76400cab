// The hierarchical collectives that combine data.
#include "coll/algorithms/hierarchical.hpp"
#include "coll/algorithms/steps.hpp"

namespace chorus::coll {

Task reduce_hierarchical(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Nodes& nodes = nodes_of(coll);
    const int last_node = nodes.layout.node_of(root);
    const Rank last_leader = nodes.layout.first_ranks[last_node];
    const ScratchArray workspace(nodes.leaders && coll.rank() != root ? input : Array{});
    const Array total = workspace.count > 0 ? Array(workspace) : result;
    std::array steps{step(coll, nodes.local, reduce, key_for(input, op), input, total, op, 0),
                     step(coll, nodes.leaders, reduce, key_for(input, op), total, total, op, last_node)};
    for (Task& task : steps) co_await complete(coll, &task);
    if (root != last_leader && coll.rank() == last_leader) co_await coll.send(total, root);
    if (root != last_leader && coll.rank() == root) co_await coll.receive(result, last_leader);
}

Task allreduce_hierarchical(Collective coll, Array input, Array result, Reduction op) {
    const Nodes& nodes = nodes_of(coll);
    const SelectionKey key = key_for(input, op);
    std::array steps{step(coll, nodes.local, reduce, key, input, result, op, 0),
                     step(coll, nodes.leaders, allreduce, key, result, result, op),
                     step(coll, nodes.local, bcast, {.bytes = key.bytes}, result, 0)};
    for (Task& task : steps) co_await complete(coll, &task);
}

Task allreduce_in_lanes(Collective coll, Array input, Array result, Reduction op) {
    const Nodes& nodes = nodes_of(coll);
    const int lanes = nodes.layout.fewest_ranks;
    const Count element = std::max<Count>(input.type->size(), 1);
    const Count length = lanes * std::max<Count>(segment_across(nodes.layout) / element, 1);
    const auto segment = [=](const Array& array, Count number) { return array.part(number * length, length); };
    const auto parts = [=](Count number) { return Partition::even(segment(input, number).count, lanes); };
    const auto own_part = [=, &nodes](const Array& array, Count number) {
        return parts(number).of(segment(array, number), nodes.local->rank());
    };
    // Two halves, so that one can fill while the other crosses the network.
    const Count longest = own_part(input, 0).count;
    const ScratchArray workspace(input.part(0, input.count > length ? 2 * longest : longest));
    const auto nodes_total = [&](Count number) {
        return workspace.part(number % 2 * longest, own_part(input, number).count);
    };

    const Task pipeline = overlap_levels(
        coll, divide_up(input.count, length), !op.predefined(),
        [&](Count number) {
            const Array piece = segment(input, number);
            return step(coll, nodes.local, reduce_scatter, key_for(piece, op), piece, nodes_total(number), op,
                        parts(number));
        },
        [&](const Collective& on, Count number) {
            const Array own = own_part(result, number);
            return step(on, nodes.lane(), allreduce, key_for(own, op), nodes_total(number), own, op);
        },
        [&](Count number) {
            const Count each = parts(number).first(1) * input.type->size();
            return step(coll, nodes.local, allgatherv, {.bytes = each}, own_part(result, number),
                        Blocks(segment(result, number), each));
        });
    co_await pipeline;
}

Task reduce_scatter_hierarchical(Collective coll, Array input, Array result, Reduction op, Partition parts) {
    const Nodes& nodes = nodes_of(coll);
    const NodeLayout& layout = nodes.layout;
    PoolVector<Count> bounds;
    for (const Rank first : layout.first_ranks) bounds.push_back(std::min(parts.first(first), input.count));
    bounds.push_back(input.count);
    const Partition by_node(bounds.data());

    const ScratchArray total(nodes.leaders ? input : Array{});
    const ScratchArray for_node(nodes.leaders ? by_node.of(input, layout.own_node) : Array{});
    PoolVector<Buffer> for_ranks;
    for (const Rank rank : layout.ranks_here) {
        const Count count = nodes.leaders ? parts.of(input, rank).count : 0;
        for_ranks.push_back(count > 0 ? for_node.part(parts.first(rank) - bounds[layout.own_node], count) : Buffer());
    }
    const SelectionKey key = key_for(input, op);
    std::array steps{step(coll, nodes.local, reduce, key, input, total, op, 0),
                     step(coll, nodes.leaders, reduce_scatter, key, total, for_node, op, by_node),
                     step(coll, nodes.local, scatterv, {}, Blocks(for_ranks.data()), result, 0)};
    for (Task& task : steps) co_await complete(coll, &task);
}

}  // namespace chorus::coll
