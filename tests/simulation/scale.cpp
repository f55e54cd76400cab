// What a rank keeps, and how long the chains of messages are, as the job grows.
#include <cmath>

#include "construct/hardware.hpp"
#include "construct/intercommunicators.hpp"
#include "construct/topologies.hpp"
#include "machine/heap.hpp"
#include "test_window.hpp"

namespace chorus::simulation {

namespace {

constexpr int ranks_per_node = 128;

template <bool reorder>
void stencil_code(Comm& world) {
    const Ref<Comm> copy = duplicate(world);
    const Ref<Comm> grid =
        create_grid(*copy, {balanced_factors(world.size(), 3), {true, true, true}}, world.size(), reorder);
    const Rank left = grid->topology->sources.ranks[0];
    const Rank right = grid->topology->sources.ranks[1];
    const std::array edges{Edge{grid->rank(), right, 1}};
    EXPECT_EQ(create_distributed_graph(*grid, edges, false)->topology->sources.ranks, std::vector{left});

    const TestWindow window(*grid, WindowFlavor::allocate, 1);
    const Words own{static_cast<std::uint64_t>(grid->rank())};
    rma::lock_all(*window, rma::Claim::shared);
    window.perform(window.put(right, 0, own));
    rma::unlock_all(*window);

    Words halo(6);
    run_blocking(*grid, coll::neighbor_alltoall, {.bytes = 8}, Blocks::repeating(bytes_of_all(own)),
                 Blocks(bytes_of_all(halo), 8));
    EXPECT_EQ(halo[0], static_cast<std::uint64_t>(left));

    std::uint64_t total = own[0];
    const Array array{bytes_of(total).data(), 1, &datatype(Basic::uint64_t)};
    const Reduction sum(*Object::find<Op>(static_cast<Number>(OpKind::sum)), *array.type);
    run_blocking(*grid, coll::allreduce, {.bytes = 8}, array, array, sum);
    EXPECT_EQ(total, static_cast<std::uint64_t>(world.size()) * (world.size() - 1) / 2);
    EXPECT_EQ(window.words()[0], static_cast<std::uint64_t>(left));
}

/// Two models, each on half of the job, meet, merge, and pair off their rows.
void coupled_code(Comm& world) {
    const int half = world.size() / 2;
    const bool upper = world.rank() >= half;
    const Ref<Comm> model = create_from_group(*job_ranks(world.worker, upper ? half : 0, half), 1, nullptr);
    const Ref<Comm> coupling = create_intercomm(*model, 0, Meeting::arranged, [&] {
        const Rank other = upper ? 0 : half;
        const Context context = world.context(Channel::point_to_point);
        return Bridge{other, {context, world.rank(), 0}, {context, other, 0}};
    });
    EXPECT_EQ(merge(*coupling, !upper)->rank(), (world.rank() + half) % world.size());
    const Ref<Comm> rows = split(*coupling, model->rank() % 32, -model->rank());
    EXPECT_EQ(rows->rank(), (half - 1 - model->rank()) / 32);
    EXPECT_EQ(rows->partners->size(), half / 32);
}

/// The rows and columns of a grid of processes, the machines, and the whole in reverse.
void split_code(Comm& world) {
    constexpr int width = 32;
    EXPECT_EQ(split(world, world.rank() / width, 0)->rank(), world.rank() % width);
    EXPECT_EQ(split(world, world.rank() % width, world.rank())->rank(), world.rank() / width);
    EXPECT_EQ(split_by_resource(world, "machine", 0)->rank(), world.rank() % ranks_per_node);
    EXPECT_EQ(split(world, 0, -world.rank())->rank(), world.size() - 1 - world.rank());
}

struct Figures {
    Figures(void (*program)(Comm&), int ranks) {
        Setup setup{Shape::even(ranks / ranks_per_node, ranks_per_node), one_seed(), Costs::unit()};
        setup.exact_heap = true;
        setup.parameters.emplace_back("split_gather_limit", "0");
        Simulation simulation(setup);
        simulation.run(program);
        steps = (simulation.scheduler.now() - Scheduler::beginning) / Costs::step;
        for (Rank rank = 0; rank < ranks; ++rank) heap = std::max(heap, heap_of(rank).peak);
        directory = simulation.directory_bytes();
        node_memory = simulation.touched_shared_bytes() / (ranks / ranks_per_node);
        std::puts(text("{} ranks: {} steps; bytes of heap a rank {}, of directory {}, of other shared memory a node {}",
                       ranks, steps, heap, directory, node_memory)
                      .c_str());
    }

    Count steps;
    Count heap = 0;
    Count directory;
    Count node_memory;
};

/// The heap may grow by 256 KiB up to `most_ranks`, with that `power` of the number of ranks.
void expect_to_scale(void (*program)(Comm&), int ranks, double power = 1) {
    constexpr int base = 1024;
    const Figures small(program, base);
    const Figures large(program, ranks);
    const auto growth_to = [&](int size) { return std::pow(size, power) - std::pow(base, power); };
    EXPECT_LT(large.heap - small.heap, 256 * KiB * growth_to(ranks) / growth_to(most_ranks));
    EXPECT_LT(large.directory + large.node_memory - small.directory - small.node_memory, 100 * (ranks - base));
    EXPECT_LT(large.steps, small.steps * std::log2(ranks / ranks_per_node) / std::log2(base / ranks_per_node));
}

#ifndef __SANITIZE_ADDRESS__
TEST(Scale, To4096Ranks) { expect_to_scale(stencil_code<false>, 4096); }
TEST(Scale, AReorderedGridTo4096Ranks) { expect_to_scale(stencil_code<true>, 4096, 2.0 / 3); }  // A range for each row.
TEST(Scale, IntercommunicatorsTo4096Ranks) { expect_to_scale(coupled_code, 4096); }
TEST(Scale, SplitsTo4096Ranks) { expect_to_scale(split_code, 4096); }
#endif

/// These take minutes and gigabytes, so only --gtest_also_run_disabled_tests runs them.
TEST(Scale, DISABLED_To65536Ranks) { expect_to_scale(stencil_code<false>, most_ranks); }
TEST(Scale, DISABLED_AReorderedGridTo65536Ranks) { expect_to_scale(stencil_code<true>, most_ranks); }

}  // namespace

}  // namespace chorus::simulation
