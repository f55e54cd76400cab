#include "coll/hierarchical.hpp"

#include "coll/operations.hpp"
#include "coll/selection.hpp"

// Making a step's task takes its turn on the island's board, and turns must be taken in the order of the calls. So each
// algorithm makes all its steps before it first pauses, and a step does nothing else until it is awaited.

namespace chorus::coll {
namespace {

const Islands& islands_of(const Collective& coll) { return Selection::of(coll).islands(); }

template <class... Arguments>
Task when_awaited(Collective coll, Task (*algorithm)(Collective, Arguments...), Arguments... arguments) {
    co_await algorithm(coll, arguments...);
}

/// An operation on part of the ranks, by the built-in rules. A rank with no `part` does nothing.
template <class... Arguments>
Task step(const Collective& coll, const Ref<Comm>& part, const Catalog<Arguments...>& operation, const Demand& demand,
          const std::type_identity_t<Arguments>&... arguments) {
    if (!part) return {};
    const Algorithm& chosen = Selection::of(*part).choose_for_step(operation, demand);
    const auto algorithm = operation.function_of(chosen);
    if (chosen.provider == Provider::shared) return algorithm(coll.step_on(*part), arguments...);
    return when_awaited<Arguments...>(coll.step_on(*part), algorithm, arguments...);
}

/// Runs a step, and awaits whatever it has left pending.
Task complete(Collective coll, Task* task) {
    co_await *task;
    co_await coll.wait();
}

Demand demand_for(const Array& array, const Reduction& op) {
    return {.bytes = Buffer(array).size(), .user_op = !op.predefined()};
}

}  // namespace

Task barrier_hierarchical(Collective coll) {
    const Islands& islands = islands_of(coll);
    std::array steps{step(coll, islands.home, barrier, {}), step(coll, islands.leaders, barrier, {}),
                     step(coll, islands.home, barrier, {})};
    for (Task& task : steps) co_await complete(coll, &task);
}

Task bcast_hierarchical(Collective coll, Buffer data, Rank root) {
    const Islands& islands = islands_of(coll);
    const Islands::Place source = islands.places[root];
    const bool root_is_home = islands.places[coll.rank()].island == source.island;
    const Demand demand{.bytes = data.size()};
    std::array steps{step(coll, islands.leaders, bcast, demand, data, source.island),
                     step(coll, islands.home, bcast, demand, data, root_is_home ? source.rank : 0)};
    if (root_is_home && source.rank != 0) std::swap(steps[0], steps[1]);
    for (Task& task : steps) co_await complete(coll, &task);
}

Task reduce_hierarchical(Collective coll, Array input, Array result, Reduction op, Rank root) {
    const Islands& islands = islands_of(coll);
    const int last_island = islands.places[root].island;
    const Rank last_leader = islands.members[last_island].front();
    const ScratchArray workspace(islands.leaders && coll.rank() != root ? input : Array{});
    const Array total = workspace.count > 0 ? Array(workspace) : result;
    std::array steps{step(coll, islands.home, reduce, demand_for(input, op), input, total, op, 0),
                     step(coll, islands.leaders, reduce, demand_for(input, op), total, total, op, last_island)};
    for (Task& task : steps) co_await complete(coll, &task);
    if (root != last_leader && coll.rank() == last_leader) co_await coll.send(total, root);
    if (root != last_leader && coll.rank() == root) co_await coll.receive(result, last_leader);
}

Task allreduce_hierarchical(Collective coll, Array input, Array result, Reduction op) {
    const Islands& islands = islands_of(coll);
    const Demand demand = demand_for(input, op);
    std::array steps{step(coll, islands.home, reduce, demand, input, result, op, 0),
                     step(coll, islands.leaders, allreduce, demand, result, result, op),
                     step(coll, islands.home, bcast, {.bytes = demand.bytes}, result, 0)};
    for (Task& task : steps) co_await complete(coll, &task);
}

Task allgather_hierarchical(Collective coll, Buffer own, Blocks all) {
    // The blocks travel packed, island by island.
    const Islands& islands = islands_of(coll);
    const Scratch scratch(all.total_size(coll.size()));
    const Buffer packed = bytes_of_all(scratch);
    PoolVector<Buffer> by_rank(coll.size());
    PoolVector<Buffer> by_island;
    Count end = 0;
    for (const std::vector<Rank>& island : islands.members) {
        const Count start = end;
        for (const Rank rank : island) {
            by_rank[rank] = packed.slice(end, all[rank].size());
            end += all[rank].size();
        }
        by_island.push_back(packed.slice(start, end - start));
    }
    const int home = islands.places[coll.rank()].island;
    PoolVector<Buffer> at_home;
    for (const Rank rank : islands.members[home]) at_home.push_back(by_rank[rank]);

    const Demand mean_island{.bytes = packed.size() / std::ssize(by_island)};
    std::array steps{step(coll, islands.home, gatherv, {}, own, Blocks(at_home.data()), 0),
                     step(coll, islands.leaders, allgatherv, mean_island, by_island[home], Blocks(by_island.data())),
                     step(coll, islands.home, bcast, {.bytes = packed.size()}, packed, 0)};
    for (Task& task : steps) co_await complete(coll, &task);
    for (Rank rank = 0; rank < coll.size(); ++rank) copy(by_rank[rank], all[rank]);
}

}  // namespace chorus::coll
