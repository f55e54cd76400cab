// The steps of a hierarchical collective: other collectives, on parts of its ranks.
//
// Making a step's task takes a sequence number for the node's shared area, and those must be taken in the order of the
// calls. So an algorithm makes all its steps within the node before it first pauses, in the order in which they will
// run, and a step does nothing else until it is awaited.
#pragma once

#include "coll/operations.hpp"
#include "coll/select/selection.hpp"

namespace chorus::coll {

inline const Nodes& nodes_of(const Collective& coll) { return Selection::of(coll).nodes(); }

inline SelectionKey key_for(const Array& array, const Reduction& op) {
    return {.bytes = Buffer(array).size(), .ordered = !op.commutative()};
}

template <class... Arguments>
Task when_awaited(Collective coll, Task (*algorithm)(Collective, Arguments...), Arguments... arguments) {
    co_await algorithm(coll, arguments...);
}

/// By the built-in rules. A rank with no `part` does nothing.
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
inline Task complete(Collective coll, Task* task) {
    co_await *task;
    co_await coll.wait();
}

/// Long enough for the algorithms that suit long messages among that many nodes.
inline Count segment_across(const NodeLayout& layout) { return std::max(512 * KiB, 64 * KiB * layout.node_count()); }

/// Passes segments through three stages, so that the network carries one while the node works on those around it.
/// `before` and `after` make a segment's steps within the node, and `across` its step between nodes. If that may call
/// the program, it does not overlap.
Task overlap_levels(Collective coll, Count segments, bool calls_program, auto before, auto across, auto after) {
    PoolVector<Task> within;
    for (Count turn = 0; turn < segments + 2; ++turn) {
        within.push_back(turn < segments ? before(turn) : Task());
        within.push_back(turn >= 2 ? after(turn - 2) : Task());
    }
    Branch network(coll, Branch::attended);  // Another thread may round differently.
    for (Count turn = 0; turn < segments + 2; ++turn) {
        const bool crossing = turn >= 1 && turn <= segments;
        if (crossing && !calls_program) network.start([&](const Collective& on) { return across(on, turn - 1); });
        Task in_turn = crossing && calls_program ? across(coll, turn - 1) : Task();
        co_await in_turn;
        for (Task& task : std::span(within).subspan(2 * turn, 2)) co_await task;
        co_await coll.wait();
    }
}

}  // namespace chorus::coll
