// Windows on many ranks, with each kind of synchronization.
#include "test_window.hpp"

namespace chorus::simulation {

namespace {

using WindowProgram = void (*)(Comm& world, const TestWindow& window, Count words);

void on_windows(WindowProgram program) {
    const auto run = [&](const Setup& setup, Count words) {
        Simulation(setup).run([&](Comm& world) {
            for (const WindowFlavor flavor : {WindowFlavor::allocate, WindowFlavor::create})
                program(world, TestWindow(world, flavor, words), words);
        });
    };
    run({uneven_nodes(many_ranks / 2), one_seed()}, 2);
    for (const std::uint64_t seed : seeds(4)) {
        Setup setup{uneven_nodes(20), seed, {}, Faults::survivable()};
        setup.faults.no_shared_memory = seed % 2 == 0;
        setup.bulk_data = seed % 3 != 0;
        setup.window = 2;
        run(setup, 10'000);
    }
}

Rank neighbor(const Comm& world, int steps) { return (world.rank() + world.size() + steps) % world.size(); }

TEST(Windows, Fences) {
    on_windows([](Comm& world, const TestWindow& window, Count words) {
        const Words own = pattern(8 * words, world.rank());
        rma::fence(*window, true);
        window.perform(window.put(neighbor(world, 1), 0, own));
        rma::fence(*window, true);
        EXPECT_EQ(window.part(0, words), pattern(8 * words, neighbor(world, -1)));
        Words far(words);
        window.perform(window.get(neighbor(world, 11), 0, far));
        rma::fence(*window, false);
        EXPECT_EQ(far, pattern(8 * words, neighbor(world, 10)));
    });
}

/// A stencil, then one origin, then a stencil again for long enough that the ranks go back to counting.
TEST(Windows, FencesThatCountTheirAccesses) {
    for (const std::uint64_t seed : seeds(4)) {
        const Shape shape{.nodes = {3, 1, 4, 2}, .oversubscribed = true};
        Simulation({shape, seed, {}, Faults::survivable()}).run([](Comm& world) {
            const TestWindow window(world, WindowFlavor::create, 2);
            rma::fence(*window, true);
            for (std::uint64_t round = 1; round <= 160; ++round) {
                const auto puts = [&](Rank rank) { return round / 10 != 4 || rank == 0; };
                const Words own{round};
                if (puts(world.rank())) window.perform(window.put(neighbor(world, 5), round % 2, own));
                rma::fence(*window, true);
                EXPECT_EQ(window.words()[round % 2] == round, puts(neighbor(world, -5))) << round;
                if (round == 127) {  // That was the 128th fence.
                    EXPECT_TRUE((*window).is_tallying());
                }
            }
        });
    }
}

TEST(Windows, PostStartCompleteWait) {
    on_windows([](Comm& world, const TestWindow& window, Count words) {
        const Count half = words / 2;
        for (int round = 0; round < 2; ++round) {
            const Words own = pattern(8 * half, world.rank() + round);
            rma::post(*window, {neighbor(world, -1), neighbor(world, -9)});
            rma::start(*window, {neighbor(world, 1), neighbor(world, 9)});
            window.perform(window.put(neighbor(world, 1), 0, own));
            window.perform(window.put(neighbor(world, 9), half, own));
            rma::end_access(*window);
            rma::wait_for_origins(*window);
            EXPECT_EQ(window.part(0, half), pattern(8 * half, neighbor(world, -1) + round));
            EXPECT_EQ(window.part(half, half), pattern(8 * half, neighbor(world, -9) + round));
        }
    });
}

TEST(Windows, LocksExcludeAndUpdatesAreAtomic) {
    on_windows([](Comm& world, const TestWindow& window, Count /*words*/) {
        // The owner is outside MPI at first, so its progress thread has to serve.
        const Rank owner = 2;
        if (world.rank() == owner) SimulatedRank::of(world).compute(5 * millisecond);

        Words counter(1);
        rma::lock(*window, owner, rma::Claim::exclusive);
        window.perform(window.get(owner, 0, counter));
        rma::flush(*window, owner, rma::Completion::remote);
        SimulatedRank::of(world).compute(10 * microsecond);
        ++counter[0];
        window.perform(window.put(owner, 0, counter));
        rma::unlock(*window, owner);

        const Words one{1};
        Words ticket(1);
        rma::lock(*window, owner, rma::Claim::shared);
        window.perform(window.fetch_and_add(owner, 1, one, ticket));
        rma::unlock(*window, owner);

        Words tickets(world.size());
        run_blocking(world, coll::gather, {.bytes = 8}, bytes_of_all(ticket), Blocks(bytes_of_all(tickets), 8), owner);
        if (world.rank() != owner) return;
        EXPECT_EQ(window.part(0, 2), Words(2, world.size()));
        std::ranges::sort(tickets);
        for (Rank rank = 0; rank < world.size(); ++rank) EXPECT_EQ(tickets[rank], static_cast<std::uint64_t>(rank));
    });
}

TEST(Windows, RanksOnOtherNodesAreAskedForTheirSizes) {
    Simulation({uneven_nodes(20), one_seed(), {}, Faults::survivable()}).run([](Comm& world) {
        const TestWindow window(world, WindowFlavor::create, 1 + world.rank());
        const Words own{7};
        const Rank target = neighbor(world, 5);
        rma::fence(*window, true);
        window.perform(window.put(target, target, own));
        EXPECT_THROW(static_cast<void>(window.put(target, target + 1, own)), Error);
        rma::fence(*window, false);
        EXPECT_EQ(window.words().back(), 7U);
    });
}

/// Ranks 0 and 1 each read a rank, and then, when a writer waits for either of those, the other.
TEST(Windows, LockingAllInDifferentOrdersPassesWaitingWriters) {
    Simulation({Shape::even(6, 1), one_seed()}).run([](Comm& world) {
        const TestWindow window(world, WindowFlavor::allocate, 1);
        const Rank first = 4 + world.rank() % 2;
        const Words one{1};
        if (world.rank() < 2) {
            rma::lock_all(*window, rma::Claim::shared);
            for (const Rank target : {first, 9 - first}) {
                Words seen(1);
                window.perform(window.get(target, 0, seen));
                rma::flush(*window, target, rma::Completion::remote);
                EXPECT_EQ(seen[0], 0U);
                SimulatedRank::of(world).compute(30 * millisecond);
            }
            rma::unlock_all(*window);
        } else if (world.rank() < 4) {
            SimulatedRank::of(world).compute(15 * millisecond);
            rma::lock(*window, first, rma::Claim::exclusive);
            window.perform(window.put(first, 0, one));
            rma::unlock(*window, first);
        }
        await_members(world);
        EXPECT_EQ(window.words()[0], world.rank() < 4 ? 0U : 1U);
    });
}

TEST(Windows, WritersThatPollLetLockAllIn) {
    Simulation({Shape::even(2, 3), one_seed()}).run([](Comm& world) {
        const TestWindow window(world, WindowFlavor::allocate, 1);
        Words flag{world.rank() == 1 || world.rank() == 2 ? 0U : 1U};
        if (world.rank() == 3) {
            SimulatedRank::of(world).compute(millisecond);
            rma::lock_all(*window, rma::Claim::shared);
            window.perform(window.put(0, 0, flag));
            rma::unlock_all(*window);
        }
        while (flag[0] == 0) {
            rma::lock(*window, 0, rma::Claim::exclusive);
            window.perform(window.get(0, 0, flag));
            SimulatedRank::of(world).compute(100 * microsecond);
            rma::unlock(*window, 0);
        }
    });
}

TEST(Windows, ReadersThatPollUnderLockAllLetAWriterIn) {
    // The writer is on the target's node or on another, and the epochs are shorter or longer than readers give way.
    for (const auto& [writer, unit] : {std::pair(1, microsecond), {2, microsecond}, {2, millisecond}}) {
        Simulation({Shape::even(8, 2), one_seed()}).run([writer = writer, unit = unit](Comm& world) {
            const TestWindow window(world, WindowFlavor::allocate, 1);
            Words flag{world.rank() == writer ? 1U : 0U};
            if (world.rank() == writer) {
                SimulatedRank::of(world).compute(3000 * unit);
                rma::lock(*window, 0, rma::Claim::exclusive);
                window.perform(window.put(0, 0, flag));
                rma::unlock(*window, 0);
            }
            while (flag[0] == 0) {
                rma::lock_all(*window, rma::Claim::shared);
                window.perform(window.get(0, 0, flag));
                SimulatedRank::of(world).compute((100 + 7 * world.rank()) * unit);
                rma::unlock_all(*window);
            }
        });
    }
}

}  // namespace

}  // namespace chorus::simulation
