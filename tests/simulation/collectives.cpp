// Every algorithm of every collective, against its serial reference.
#include <set>

#include "construct/topologies.hpp"
#include "construct/world.hpp"
#include "support.hpp"

namespace chorus::simulation {

namespace {

/// Of an intercommunicator. The array of a reduce-scatter is a multiple of both groups' sizes, so in a large job one
/// size has to divide the other.
int smaller_group(int ranks) {
    int size = ranks / 3;
    while (ranks > 40 && ranks % size != 0) --size;
    return size;
}

class Collectives : public testing::Test {
protected:
    using Providers = std::set<Provider>;

    /// Runs the algorithms of these providers on `setup`'s world and the communicators made from it.
    void run_all(simulation::Setup setup, const Providers& providers, const std::vector<Variant>& variants) {
        setup.parameters.emplace_back("coll_relay_degree", "1");
        Simulation simulation(setup);
        barriers_entered_.assign(simulation.size(), 0);
        simulation.run([&](Comm& world) {
            const int rows = world.size() % 4 == 0 ? 4 : 1;
            const Ref<Comm> grid = create_grid(world, {{rows, world.size() / rows}, {true, false}}, world.size());
            const Ref<Comm> self = make_predefined_comm(world.worker, comm_self);
            const Ref<Comm> inter =
                providers.contains(Provider::inter) ? join_halves(world, smaller_group(world.size())) : nullptr;
            for (const AnyCatalog* operation : AnyCatalog::all()) {
                for (const Algorithm& algorithm : operation->algorithms()) {
                    const Provider provider = algorithm.provider;
                    if (!providers.contains(provider)) continue;
                    Comm& comm = provider == Provider::self ? *self : provider == Provider::inter ? *inter : *grid;
                    for (const Variant& variant : variants) run_one(comm, *operation, algorithm, variant);
                }
            }
        });
        for (const AnyCatalog* operation : AnyCatalog::all()) {
            for (const Algorithm& algorithm : operation->algorithms()) {
                const bool ruled_out = algorithm.constraints.needs_consecutive_ranks && setup.shape.round_robin;
                EXPECT_EQ(ran_.erase(&algorithm) == 1, providers.contains(algorithm.provider) && !ruled_out)
                    << "whether " << operation->name << ":" << algorithm.name << " has run";
            }
        }
    }

    inline static const Providers across_nodes{Provider::self, Provider::hierarchical, Provider::general,
                                               Provider::inter};

private:
    void run_one(Comm& comm, const AnyCatalog& operation, const Algorithm& algorithm, const Variant& variant) {
        Trial trial(comm, operation, variant);
        if (trial.obstacle(algorithm) != nullptr) return;
        trial.force(algorithm);
        if (&operation == &coll::barrier) {
            run_barrier(comm, trial, algorithm);
        } else {
            trial.run();
        }
        EXPECT_EQ(trial.mistake(), "") << operation.name << ":" << algorithm.name << " with " << variant.words
                                       << " words";
        ran_.insert(&algorithm);
    }

    void run_barrier(Comm& comm, Trial& trial, const Algorithm& algorithm) {
        SimulatedRank& rank = SimulatedRank::of(comm);
        rank.compute(rank.simulation.scheduler.up_to(millisecond));
        const int entered = ++barriers_entered_[rank.job.rank];
        trial.run();
        const auto is_late = [&](PeerId member) { return barriers_entered_[member] < entered; };
        EXPECT_EQ(std::ranges::count_if(comm.partners->members, is_late), 0) << "barrier:" << algorithm.name;
    }

    std::set<const Algorithm*> ran_;
    std::vector<int> barriers_entered_;
};

/// An all-to-all of a thousand ranks is a million frames, so the blocks are tiny.
constexpr Variant tiny_blocks{.words = 1, .root = 77, .empty_one_in = 2};

TEST_F(Collectives, ManyRanksOnOneNode) {
    run_all({Shape::even(1, many_ranks), one_seed()}, {Provider::shared}, {tiny_blocks});
}

TEST_F(Collectives, ManyRanksOnEvenNodes) {
    run_all({Shape::even(16, many_ranks / 16), one_seed()}, across_nodes, {tiny_blocks});
}

TEST_F(Collectives, ManyRanksOnUnevenNodes) {
    run_all({uneven_nodes(std::max(many_ranks / 2, 64)), one_seed()}, across_nodes, {tiny_blocks});
}

/// Lengths from nothing to beyond the eager limit, each with another mix of the ways to call.
std::vector<Variant> mixed_variants(std::uint64_t seed, std::initializer_list<Count> lengths) {
    std::vector<Variant> variants;
    for (const Count words : lengths) {
        const std::uint64_t lot = mix(seed, words);
        variants.push_back({words, static_cast<Rank>(lot >> 48), (lot & 1) != 0, (lot & 2) != 0, (lot & 4) != 0, 3});
    }
    variants.push_back({.words = 40, .root = 1});
    variants.push_back({.words = 3, .root = 2, .in_place = true, .ordered = true, .nonblocking = true});
    return variants;
}

simulation::Setup faulty(Shape shape, std::uint64_t seed) {
    shape.round_robin = seed % 2 == 0;
    shape.oversubscribed = seed % 3 == 0;
    return {.shape = shape,
            .seed = seed,
            .faults = Faults::survivable(),
            .parameters = {{"inbox_slots", "8"}, {"eager_limit", "1KiB"}, {"single_copy_from", "4KiB"}},
            .window = 1 + static_cast<int>(seed % 4),
            .bulk_data = seed % 4 != 2};
}

TEST_F(Collectives, DozensOfRanksWithFaults) {
    for (const std::uint64_t seed : seeds(3)) {
        const int ranks = 21 + static_cast<int>(seed % 4);
        const std::vector<Variant> variants = mixed_variants(seed, {0, 1, 29, 600});
        run_all(faulty(Shape::even(1, ranks), seed), {Provider::shared, Provider::general}, variants);
        run_all(faulty(uneven_nodes(ranks), seed), across_nodes, variants);
    }
}

/// The steps within a node are chosen by its size, and by whether it is oversubscribed.
TEST_F(Collectives, HierarchicalOnesOnNodesOfEverySize) {
    for (const bool oversubscribed : {false, true}) {
        const Shape shape{.nodes = {1, 2, 3, 4, 5, 12, 13, 17, 33}, .oversubscribed = oversubscribed};
        run_all({shape, one_seed()}, {Provider::hierarchical}, mixed_variants(one_seed(), {1, 200, 2100}));
    }
}

/// The domains are unequal, one has a single rank, and those of a scattered node do not keep rank order.
TEST_F(Collectives, SharedOnesLevelByLevel) {
    for (const bool scattered : {false, true}) {
        const Shape shape{.nodes = {19},
                          .cores_per_cache = 3,
                          .cores_per_numa_domain = 6,
                          .cores_per_socket = 12,
                          .scattered = scattered};
        run_all({shape, one_seed(), {}, Faults::survivable()}, {Provider::shared},
                mixed_variants(one_seed(), {0, 5, 31, 513}));
        Simulation({shape, one_seed()}).run([](Comm& world) {
            for (const AnyCatalog* operation :
                 std::array<const AnyCatalog*, 3>{&coll::bcast, &coll::reduce, &coll::allreduce}) {
                for (const bool ordered : {false, true})
                    expect_right(world, *operation, {.words = 20'011, .root = 8, .in_place = true, .ordered = ordered});
            }
        });
    }
}

TEST_F(Collectives, LevelsOverlapSegmentBySegment) {
    Simulation({{.nodes = {3, 2, 5}}, one_seed(), {}, Faults::survivable()}).run([](Comm& world) {
        for (const Rank root : {0, 4}) expect_right(world, coll::bcast, {.words = 200'003, .root = root});
        for (const bool in_place : {false, true})
            expect_right(world, coll::allreduce, {.words = 400'009, .in_place = in_place, .nonblocking = in_place});
    });
}

TEST_F(Collectives, MessagesOfSeveralSegmentsWithFaults) {
    for (const std::uint64_t seed : seeds(2)) {
        const std::vector<Variant> variants = mixed_variants(seed, {2500, segment_bytes / 8 + 1001});
        run_all(faulty(Shape::even(1, 4 + static_cast<int>(seed % 2)), seed), {Provider::shared}, variants);
        run_all(faulty({{3, 1, 2}}, seed), across_nodes, variants);
    }
}

}  // namespace

}  // namespace chorus::simulation
