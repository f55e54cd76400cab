// Barrier.
#include "coll/algorithms/steps.hpp"
#include "coll/shm/shared_area.hpp"

namespace chorus::coll {

/// ceil(log P) steps, after which every rank has heard from every other, if only at second hand.
Task barrier_dissemination(Collective coll) {
    for (int distance = 1; distance < coll.size(); distance *= 2) {
        coll.post_signal(coll.ahead(distance));
        coll.expect_signal(coll.behind(distance));
        co_await coll.wait();
    }
}

namespace {

Task barrier_self(Collective /*coll*/) { return {}; }

/// Rank 0's part, when everyone reports to it. Before it lets them go, it meets the `leaders` of other nodes, if any.
Task receive_and_release(Collective coll, Task leaders) {
    for (Rank rank = 1; rank < coll.size(); ++rank) coll.expect_signal(rank);
    co_await coll.wait();
    co_await leaders;
    co_await coll.wait();
    // The farthest go first, because those that share this rank's CPU cannot run until it has finished anyway.
    for (Rank rank = coll.size() - 1; rank > 0; --rank) coll.post_signal(rank);
}

/// Two steps, and 2(P - 1) messages at rank 0. Two ranks are quicker to swap a signal.
Task barrier_linear(Collective coll) {
    if (coll.rank() == 0) return receive_and_release(coll, {});
    coll.post_signal(0);
    coll.expect_signal(0);
    return {};
}

/// Within a node, a byte goes up to the leader and comes down again. With two barriers there, each rank would wait
/// twice.
Task barrier_by_node(Collective coll) {
    const Nodes& nodes = nodes_of(coll);
    std::byte word{};
    const Array token{&word, 1, &datatype(Basic::uint8_t)};
    const Reduction any(*Object::find<Op>(static_cast<Number>(OpKind::bor)), *token.type);
    std::array steps{step(coll, nodes.local, reduce, {.bytes = 1}, token, token, any, 0),
                     step(coll, nodes.leaders, barrier, {}), step(coll, nodes.local, bcast, {.bytes = 1}, token, 0)};
    for (Task& task : steps) co_await complete(coll, &task);
}

/// A few ranks are quicker to report straight to their leader.
[[gnu::flatten]] Task barrier_hierarchical(Collective coll) {
    const Nodes& nodes = nodes_of(coll);
    if (nodes.local->size() > Locality::largest_team) return barrier_by_node(coll);
    const Collective local = coll.step_on(*nodes.local);
    return nodes.leaders ? receive_and_release(local, step(coll, nodes.leaders, barrier, {})) : barrier_linear(local);
}

void read_nothing(const Collective& /*coll*/) {}

/// One barrier, for which each rank runs once.
Task barrier_in_area(const Collective& coll) {
    if (coll.area().arrive(0)) coll.area().release();
    return after_barrier<read_nothing>(coll);
}

Task barrier_in_tree(Collective coll) {
    const SharedArea::Use use(coll.area());
    co_await coll.area().barrier(coll);
}

[[gnu::flatten]] Task barrier_shared(Collective coll) {
    if (coll.area().meeting == SharedArea::Meeting::tree)
        return in_shared_area(coll, 0, barrier_in_tree, barrier_dissemination);
    return in_shared_area(coll, 0, barrier_in_area, barrier_dissemination);
}

/// A barrier in each group. Their ranks 0 then tell each other, and each passes that on to its own.
Task barrier_inter(Collective coll) {
    co_await barrier_dissemination(coll.local());
    if (coll.rank() == 0) {
        coll.post_signal(0);
        coll.expect_signal(0);
        co_await coll.wait();
    }
    char token = 0;
    co_await bcast_binomial(coll.local(), bytes_of(token), 0);
    co_await coll.wait();
}

}  // namespace

// clang-format off
constinit const Catalog<> barrier{"barrier", no_common_size, {
    {"self", Provider::self, barrier_self},
    {"shared", Provider::shared, barrier_shared},
    {"hierarchical", Provider::hierarchical, barrier_hierarchical},
    {"linear", Provider::general, barrier_linear,
     {.when = [](RuleInput s) { return s.few_ranks && s.ranks > 2; }}},
    {"dissemination", Provider::general, barrier_dissemination},
    {"inter", Provider::inter, barrier_inter},
}};
// clang-format on

}  // namespace chorus::coll
