// Barrier.
#include "coll/algorithms/hierarchical.hpp"
#include "coll/operations.hpp"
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

/// Everyone reports to rank 0, which lets them go: two steps, and 2(P - 1) messages at rank 0. Two ranks are quicker to
/// swap a signal.
Task barrier_linear(Collective coll) {
    if (coll.rank() != 0) {
        coll.post_signal(0);
        coll.expect_signal(0);
        co_return;
    }
    for (Rank rank = 1; rank < coll.size(); ++rank) coll.expect_signal(rank);
    co_await coll.wait();
    // The farthest go first, because those that share this rank's CPU cannot run until it has finished anyway.
    for (Rank rank = coll.size() - 1; rank > 0; --rank) coll.post_signal(rank);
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
