// The simulator itself: that it repeats, counts, and reports what goes wrong.
#include "machine/heap.hpp"
#include "support.hpp"

namespace chorus::simulation {

namespace {

std::uint64_t history_of(std::uint64_t seed) {
    Simulation simulation({uneven_nodes(30), seed, {}, Faults::survivable(), {{"single_copy_from", "16KiB"}}});
    simulation.run([](Comm& world) {
        expect_right(world, coll::allreduce, {.words = 20'000});
        expect_right(*split(world, world.rank() % 2, 0), coll::alltoall, {.words = 3000});
    });
    return simulation.history();
}

TEST(Simulator, ASeedGivesTheSameRunAndAnotherSeedAnother) {
    const std::uint64_t first = history_of(one_seed());
    EXPECT_NE(history_of(one_seed() + 1), first);
    EXPECT_EQ(history_of(one_seed()), first);
}

TEST(Simulator, StepsAndFramesAreThoseOfTheTextbook) {
    Stage stage({Shape::even(4, 4), one_seed(), Costs::unit()});
    const auto steps_of = [&](const AnyCatalog& operation, const char* algorithm) {
        const Nanoseconds time = stage.on_all([&](Comm& world) {
            Trial trial(world, operation, {});
            trial.force(*operation.find(algorithm));
            trial.run();
        });
        return time / Costs::step;
    };
    EXPECT_EQ(steps_of(coll::allgather, "ring"), 15);
    EXPECT_EQ(stage.rank(0).sent_in_node.frames, 15);
    EXPECT_EQ(stage.rank(3).sent_on_network.bytes, 15 * 8);
    EXPECT_EQ(steps_of(coll::bcast, "binomial"), 4);
    EXPECT_EQ(steps_of(coll::barrier, "dissemination"), 4);
}

TEST(Simulator, AMessageTakesLongerTheFartherItGoes) {
    Stage stage({Shape::even(2, 64), one_seed()});
    Nanoseconds nearer = 0;
    for (const Rank to : {1, 8, 16, 32, 64}) {
        const Nanoseconds time = stage.on_all([&](Comm& world) {
            if (world.rank() == 0) world.endpoint_at(to).send(frame(MessageFrame::eager, 0, envelope_from(world, 0)));
            if (world.rank() != to) return;
            Receive in(world.worker, envelope_from(world, 0), {});
            in.start();
            wait_for(world.worker, in);
        });
        EXPECT_GT(time, std::exchange(nearer, time)) << "to rank " << to;
    }
}

TEST(Simulator, ARankPaysForItsOwnHeap) {
    Stage stage({.seed = one_seed(), .exact_heap = true});
    const std::array before{heap_of(0).now, heap_of(1).now};
    Words block;
    stage.on(1, [&](Comm&) { block.resize(1000); });
    EXPECT_EQ(heap_of(0).now, before[0]);
    EXPECT_EQ(heap_of(1).now, before[1] + 8000);
    stage.on(0, [&](Comm&) { block = Words(); });
    EXPECT_EQ(heap_of(1).now, before[1]);
}

void expect_failure(const Setup& setup, const Program& program, const std::string& report) {
    const std::string how =
        text(".*The seed is {0}. To repeat this: .* --gtest_filter=Simulator.* --seed {0}", setup.seed);
    EXPECT_EXIT(Simulation(setup).run(program), testing::ExitedWithCode(1), report + how);
}

void reduce_after_a_while(Comm& world) {
    SimulatedRank::of(world).compute(2 * millisecond);
    expect_right(world, coll::allreduce);
}

TEST(Simulator, ALostLinkIsReportedAsAHang) {
    expect_failure({Shape::even(2, 1), 7, {}, {.lost_link = std::pair(0, 1)}}, reduce_after_a_while,
                   "the job hangs.*rank 1 waits in the program .posted receives: 1");
}

TEST(Simulator, ADeadRankIsReportedAsAHang) {
    expect_failure({Shape::even(2, 2), 8, {}, {.dead_rank = 3, .lost_after = millisecond}}, reduce_after_a_while,
                   "the job hangs.*rank 0 waits in the program.*rank 3 is dead");
}

TEST(Simulator, EndlessPollingMeetsTheTimeLimit) {
    const auto poll = [](Comm& world) {
        while (!test(world.worker, [] { return false; })) {}
    };
    expect_failure({.time_limit = millisecond}, poll, "the limit of 1 ms.*rank 0 waits.*rank 1 waits");
}

TEST(Simulator, AMessageThatNobodyReceivesIsReported) {
    const auto stray = [](Comm& world) {
        if (world.rank() == 0) world.endpoint_at(1).send(frame(MessageFrame::eager, 0, envelope_from(world, 0)));
    };
    expect_failure({}, stray, "rank 1 has finished, but has unexpected messages: 1");
}

TEST(Simulator, AFrameThatMakesNoSenseEndsTheJob) {
    const auto nonsense = [](Comm& world) {
        if (world.rank() == 0) world.endpoint_at(1).send(frame(MessageFrame::fin, 99));
    };
    expect_failure({}, nonsense, "rank 1 ends the job.*operation 99");
}

}  // namespace

}  // namespace chorus::simulation
