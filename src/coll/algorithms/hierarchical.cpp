#include "coll/algorithms/hierarchical.hpp"

#include "coll/operations.hpp"
#include "coll/select/selection.hpp"

// Making a step's task takes a sequence number for the node's shared area, and those must be taken in the order of the
// calls. So each algorithm makes all its steps before it first pauses, and a step does nothing else until it is
// awaited.

namespace chorus::coll {
namespace {

const Nodes& nodes_of(const Collective& coll) { return Selection::of(coll).nodes(); }

template <class... Arguments>
Task when_awaited(Collective coll, Task (*algorithm)(Collective, Arguments...), Arguments... arguments) {
    co_await algorithm(coll, arguments...);
}

/// An operation on part of the ranks, by the built-in rules. A rank with no `part` does nothing.
template <class... Arguments>
Task step(const Collective& coll, const Ref<Comm>& part, const Catalog<Arguments...>& operation,
          const SelectionKey& key, const std::type_identity_t<Arguments>&... arguments) {
    if (!part) return {};
    const Algorithm& chosen = Selection::of(*part).choose_for_step(operation, key);
    const auto algorithm = operation.function_of(chosen);
    if (chosen.provider == Provider::shared) return algorithm(coll.step_on(*part), arguments...);
    return when_awaited<Arguments...>(coll.step_on(*part), algorithm, arguments...);
}

/// Runs a step, and awaits whatever it has left pending.
Task complete(Collective coll, Task* task) {
    co_await *task;
    co_await coll.wait();
}

SelectionKey key_for(const Array& array, const Reduction& op) {
    return {.bytes = Buffer(array).size(), .user_op = !op.predefined()};
}

}  // namespace

Task barrier_hierarchical(Collective coll) {
    const Nodes& nodes = nodes_of(coll);
    std::array steps{step(coll, nodes.local, barrier, {}), step(coll, nodes.leaders, barrier, {}),
                     step(coll, nodes.local, barrier, {})};
    for (Task& task : steps) co_await complete(coll, &task);
}

Task bcast_hierarchical(Collective coll, Buffer data, Rank root) {
    const Nodes& nodes = nodes_of(coll);
    const Rank local_root = nodes.local->group->rank_of((*coll.comm().group)[root]);
    const SelectionKey key{.bytes = data.size()};
    std::array steps{step(coll, nodes.leaders, bcast, key, data, nodes.layout.node_of(root)),
                     step(coll, nodes.local, bcast, key, data, local_root != undefined ? local_root : 0)};
    if (local_root > 0) std::swap(steps[0], steps[1]);
    for (Task& task : steps) co_await complete(coll, &task);
}

Task reduce_hierarchical(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Nodes& nodes = nodes_of(coll);
    const int last_node = nodes.layout.node_of(root);
    const Rank last_leader = nodes.layout.ranks[last_node][0];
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

Task allgather_hierarchical(Collective coll, Buffer own, Blocks all) {
    // The blocks travel packed, node by node.
    const Nodes& nodes = nodes_of(coll);
    const Scratch scratch(all.total_size(coll.size()));
    const Buffer packed = bytes_of_all(scratch);
    PoolVector<Buffer> by_rank(coll.size());
    PoolVector<Buffer> by_node;
    Count end = 0;
    for (const RangeList& node : nodes.layout.ranks) {
        const Count start = end;
        for (const Rank rank : node) {
            by_rank[rank] = packed.slice(end, all[rank].size());
            end += all[rank].size();
        }
        by_node.push_back(packed.slice(start, end - start));
    }
    const int own_node = nodes.layout.own_node;
    PoolVector<Buffer> on_node;
    for (const Rank rank : nodes.layout.ranks[own_node]) on_node.push_back(by_rank[rank]);

    const SelectionKey mean_node{.bytes = packed.size() / std::ssize(by_node)};
    std::array steps{step(coll, nodes.local, gatherv, {}, own, Blocks(on_node.data()), 0),
                     step(coll, nodes.leaders, allgatherv, mean_node, by_node[own_node], Blocks(by_node.data())),
                     step(coll, nodes.local, bcast, {.bytes = packed.size()}, packed, 0)};
    for (Task& task : steps) co_await complete(coll, &task);
    for (Rank rank = 0; rank < coll.size(); ++rank) copy(by_rank[rank], all[rank]);
}

}  // namespace chorus::coll
