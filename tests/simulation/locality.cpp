// What the collectives gain from knowing caches, NUMA domains and nodes, and what that must not cost.
#include <bit>
#include <cmath>

#include "coll/algorithms/trees.hpp"
#include "construct/topologies.hpp"
#include "support.hpp"

namespace chorus::simulation {

namespace {

/// Of a later call, when endpoints and shared areas exist.
void run_and_count(Stage& stage, const Program& program, int earlier_calls = 1) {
    for (int call = 0; call < earlier_calls; ++call) stage.on_all(program);
    stage.reset_counts();
    stage.on_all(program);
}

Count messages_between_nodes(Simulation& simulation) {
    Count messages = 0;
    for (Rank rank = 0; rank < simulation.size(); ++rank) messages += simulation.rank(rank).sent_on_network.messages;
    return messages;
}

Count longest_path(const AnyCatalog& operation, bool scattered, const char* tree) {
    Stage stage({.shape = {.nodes = {128}, .cores_per_numa_domain = 16, .scattered = scattered},
                 .seed = one_seed(),
                 .parameters = {{"coll_tree", tree}},
                 .cache_lines = true});
    run_and_count(stage, [&](Comm& world) { expect_right(world, operation); }, 2);  // Both sets of cells.
    return stage.longest_path_of_cache_lines();
}

TEST(Locality, FewCacheLinesMoveOneAfterAnotherAmong128Cores) {
    for (const AnyCatalog* operation : std::array<const AnyCatalog*, 2>{&coll::barrier, &coll::allreduce}) {
        EXPECT_GE(longest_path(*operation, false, "never"), 128) << operation->name;
        for (const bool scattered : {false, true}) {
            const Count path = longest_path(*operation, scattered, "auto");
            std::puts(text("{}{}: {} transfers", operation->name, scattered ? ", scattered" : "", path).c_str());
            EXPECT_LE(path, 20) << operation->name;
        }
    }
}

TEST(Locality, AGroupKnowsTheSmallestPartThatHoldsIt) {
    Simulation({Shape::even(1, 64), one_seed()}).run([](Comm& world) {
        const auto level_with = [&](Rank other) {
            return world.group->select(RangeList(0, 2, other))->locality().level;
        };
        EXPECT_EQ(level_with(7), LocalityLevel::cache);
        EXPECT_EQ(level_with(8), LocalityLevel::numa);
        EXPECT_EQ(level_with(16), LocalityLevel::socket);
        EXPECT_EQ(level_with(32), LocalityLevel::node);
        EXPECT_EQ(&duplicate(world)->group->locality(), &world.group->locality());
    });
}

/// Twelve cores to a domain, dealt out in turn, would defeat any tree that goes by rank.
TEST(Locality, ShortRootedCollectivesCrossToEachDomainOnceFromAnyRoot) {
    constexpr int domains = 6;
    const Shape shape{.nodes = {12 * domains},
                      .cores_per_cache = 6,
                      .cores_per_numa_domain = 12,
                      .cores_per_socket = 36,
                      .scattered = true};
    for (const Rank root : {0, 1, 40, 71}) {
        int crossings = 0;
        Simulation({shape, one_seed()}).run([&](Comm& world) {
            for (const AnyCatalog* operation :
                 std::array<const AnyCatalog*, 3>{&coll::bcast, &coll::reduce, &coll::gather}) {
                EXPECT_EQ(Trial(world, *operation, {.words = 3}).chosen().name, "levels");
                expect_right(world, *operation, {.words = 3, .root = root});
            }
            run_blocking(world, [&](const Collective& coll) {
                const Rank parent = LevelTree(coll, root).parent;
                crossings += parent != proc_null && parent % domains != world.rank() % domains ? 1 : 0;
                return Task();
            });
        });
        EXPECT_EQ(crossings, domains - 1) << "from " << root;
    }
}

void expect_one_message_a_pair(int nodes, int ranks_per_node) {
    Stage stage({Shape::even(nodes, ranks_per_node), one_seed()});
    // A Trial would take gigabytes for its lists of blocks.
    run_and_count(
        stage,
        [](Comm& world) {
            std::vector<std::uint16_t> sent(world.size());
            std::vector<std::uint16_t> received(world.size());
            for (Rank to = 0; to < world.size(); ++to) sent[to] = static_cast<std::uint16_t>(mix(world.rank(), to));
            run_blocking(world, coll::alltoallv, {}, Blocks(bytes_of_all(sent), 2), Blocks(bytes_of_all(received), 2));
            for (Rank from = 0; from < world.size(); ++from)
                ASSERT_EQ(received[from], static_cast<std::uint16_t>(mix(from, world.rank())));
        },
        0);
    EXPECT_EQ(messages_between_nodes(stage), nodes * (nodes - 1));
    for (Rank rank = 0; rank < stage.size(); ++rank)
        EXPECT_LE(stage.rank(rank).sent_on_network.messages, divide_up(nodes - 1, ranks_per_node));
}

TEST(Locality, AShortAlltoallvIsOneMessageForEachPairOfNodes) { expect_one_message_a_pair(16, many_ranks / 64); }

/// This takes a minute and gigabytes, so only --gtest_also_run_disabled_tests runs it.
TEST(Locality, DISABLED_SoItIsOn64NodesOf128) { expect_one_message_a_pair(64, 128); }

TEST(Locality, AnAgentThatComputesKeepsANonblockingAlltoallvGoing) {
    Simulation({Shape::even(3, 2), one_seed()}).run([](Comm& world) {
        SimulatedRank& rank = SimulatedRank::of(world);
        const Nanoseconds began = rank.now();
        Trial trial(world, coll::alltoallv, {});
        const Ref<Request> request = trial.start();
        if (world.rank() != 5) rank.compute(100 * millisecond);
        wait_for(world.worker, request->operation());
        EXPECT_EQ(trial.mistake(), "");
        EXPECT_TRUE(world.rank() != 5 || rank.now() - began < 5 * millisecond);
    });
}

/// The bits of a sum that almost any other order would round differently.
std::uint64_t awkward_sum(Comm& comm, const AnyCatalog& operation, Count count, bool nonblocking) {
    std::vector<double> own(count);
    std::vector<double> total(count);
    for (Count i = 0; i < count; ++i) {
        const std::uint64_t lot = mix(comm.rank(), i);
        own[i] = std::ldexp(static_cast<double>(lot >> 12) / 7, static_cast<int>(lot % 9));
    }
    const Array input{bytes_of_all(own).data(), count, &datatype(Basic::double_)};
    const Array result = input.at(bytes_of_all(total).data());
    const Reduction sum(*Object::find<Op>(static_cast<Number>(OpKind::sum)), *input.type);
    const SelectionKey key{.bytes = Buffer(input).size()};
    const Partition parts = Partition::even(count, comm.size());
    const auto run = [&](const auto& catalog, const auto&... arguments) {
        if (!nonblocking) return static_cast<void>(run_blocking(comm, catalog, key, arguments...));
        const Ref<Request> request = make_request(comm, catalog, key, false, {}, arguments...);
        request->start();
        wait_for(comm.worker, request->operation());
    };
    if (&operation == &coll::reduce_scatter) {
        run(coll::reduce_scatter, input, parts.of(result, comm.rank()), sum, parts);
    } else {
        run(coll::allreduce, input, result, sum);
    }
    std::uint64_t digest = 0;
    for (const double value : total) digest = mix(digest, std::bit_cast<std::uint64_t>(value));
    return digest;
}

/// Whether there is shared memory to be had may differ from run to run.
TEST(Locality, SumsHaveTheSameBitsInEveryFormAndWithoutSharedMemory) {
    for (const int ranks : {3, 37}) {
        Simulation({{.nodes = {ranks}, .scattered = true}, one_seed()}).run([](Comm& world) {
            const auto sums = [](Comm& comm, bool nonblocking) {
                return std::array{awkward_sum(comm, coll::allreduce, 7, nonblocking),
                                  awkward_sum(comm, coll::allreduce, 400, nonblocking),
                                  awkward_sum(comm, coll::allreduce, 9000, nonblocking),
                                  awkward_sum(comm, coll::reduce_scatter, 900, nonblocking),
                                  awkward_sum(comm, coll::allreduce, 50'003, nonblocking),
                                  awkward_sum(comm, coll::reduce_scatter, 50'003, nonblocking)};
            };
            const auto expected = sums(world, false);
            EXPECT_EQ(sums(world, true), expected);
            for (Count size = 1024 * MiB; world.rank() == 0 && size > 0; size /= 2) {
                while (world.worker.shm.arena().allocate(size) != 0) {}
            }
            await_members(world);
            const Ref<Comm> starved = duplicate(world);
            EXPECT_EQ(sums(*starved, false), expected);
            EXPECT_FALSE(Selection::of(*starved).area(Selection::internal).has_cells(0));
        });
    }
}

TEST(Locality, AThousandCommunicatorsNeedNoMessagesAndLittleMemory) {
    constexpr int ranks = 6;
    Stage stage({Shape::even(1, ranks), one_seed()});
    std::vector<std::vector<Ref<Comm>>> comms(ranks);
    stage.on_all([&](Comm& world) {
        for (int i = 0; i < 1000; ++i) comms[world.rank()].push_back(duplicate(world));
    });
    run_and_count(stage, [&](Comm& world) {
        for (const Ref<Comm>& comm : comms[world.rank()]) expect_right(*comm, coll::allreduce, {.words = 600});
    });
    for (Rank rank = 0; rank < ranks; ++rank) EXPECT_EQ(stage.rank(rank).sent_in_node.frames, 0);
    EXPECT_LT(stage.touched_shared_bytes(), 16 * MiB);
    stage.on_all([&](Comm& world) { comms[world.rank()].clear(); });
}

/// The other ranks ask for large cells, at the barrier to which rank 0 brings its data.
TEST(Locality, AnArrayTooShortToNeedLargeCellsIsReported) {
    Simulation({Shape::even(1, 3), one_seed()}).run([](Comm& world) {
        EXPECT_THROW(awkward_sum(world, coll::allreduce, world.rank() == 0 ? 1 : 100, false), Error);
        awkward_sum(world, coll::allreduce, 100, false);
    });
}

/// Four nodes of four, on which every rank sends to the seven before and the seven after it.
class Neighbours : public testing::Test {
protected:
    static constexpr int ranks = 16;

    Neighbours() {
        stage.on_all([&](Comm& world) {
            Adjacency near;
            for (int hop = -7; hop <= 7; ++hop) {
                if (hop != 0) near.ranks.push_back((world.rank() + ranks + hop) % ranks);
            }
            comms[world.rank()] = create_distributed_graph(world, near, near, false, false);
        });
    }
    ~Neighbours() override {
        stage.on_all([&](Comm& world) { comms[world.rank()] = {}; });
    }

    void exchange(Rank rank) {
        Comm& comm = *comms[rank];
        std::vector<Rank> heard(comm.topology->sources.degree());
        run_blocking<Selection::blocking>(comm, coll::neighbor_allgather, {}, Blocks::repeating(bytes_of(rank)),
                                          Blocks(bytes_of_all(heard), sizeof rank));
        EXPECT_EQ(heard, comm.topology->sources.ranks);
    }

    Stage stage{{Shape::even(4, 4), one_seed()}};
    std::array<Ref<Comm>, ranks> comms;
};

TEST_F(Neighbours, ShortBlocksAreOneMessageForEachPairOfNodes) {
    run_and_count(stage, [&](Comm& world) { exchange(world.rank()); });
    EXPECT_EQ(messages_between_nodes(stage), 4 * 3);
}

TEST_F(Neighbours, AnAgentThatFreesItsCommunicatorStillSendsWhatItHolds) {
    for (Rank agent = 0; agent < 4; ++agent) {
        stage.on_all([&](Comm& world) {
            // Ranks 0 to 3 send to ranks 4 to 9, and hear from nobody. All but the agent are late.
            const Rank rank = world.rank();
            Adjacency far{rank < 4 ? std::vector{4, 5, 6, 7, 8, 9} : std::vector<Rank>{}};
            Adjacency near{rank >= 4 && rank < 10 ? std::vector{0, 1, 2, 3} : std::vector<Rank>{}};
            comms[rank] = create_distributed_graph(world, near, far, false, false);
            SimulatedRank& self = SimulatedRank::of(world);
            const Nanoseconds began = self.now();
            if (rank != agent) self.compute(millisecond);
            exchange(rank);
            comms[rank] = {};
            EXPECT_LT(self.now() - began, 10 * millisecond);
            if (rank == agent) self.compute(100 * millisecond);
        });
    }
}

TEST(Locality, ARankThatOnlySendsThroughTheRelayCannotRunFarAhead) {
    Simulation({.shape = Shape::even(2, 2),
                .seed = one_seed(),
                .parameters = {{"coll_relay_degree", "1"}, {"unexpected_limit", "16KiB"}}})
        .run([](Comm& world) {
            const bool sends = world.rank() < 2;
            const Adjacency others{sends ? std::vector{2, 3} : std::vector{0, 1}};
            const Ref<Comm> comm = create_distributed_graph(world, sends ? Adjacency{} : others,
                                                            sends ? others : Adjacency{}, false, false);
            SimulatedRank& rank = SimulatedRank::of(world);
            const Nanoseconds began = rank.now();
            if (world.rank() == 3) rank.compute(second);
            for (Count call = 0; call < 3000; ++call) {
                std::array<Count, 2> heard{call, call};
                run_blocking<Selection::blocking>(*comm, coll::neighbor_allgather, {},
                                                  Blocks::repeating(bytes_of(call)),
                                                  Blocks(bytes_of_all(heard), sizeof call));
                ASSERT_EQ(heard, (std::array{call, call}));
                if (sends) rank.compute(10 * microsecond);
            }
            EXPECT_GT(rank.now() - began, second);
        });
}

/// Whatever its part in the relay is. Only the rank across the ring needs nothing from it.
TEST_F(Neighbours, ASlowRankHoldsUpThoseThatNeedNothingFromItOnlyBriefly) {
    for (Rank slow = 0; slow < ranks; ++slow) {
        stage.on_all([&](Comm& world) {
            SimulatedRank& rank = SimulatedRank::of(world);
            if (world.rank() == slow) rank.compute(100 * millisecond);
            const Nanoseconds began = rank.now();
            exchange(world.rank());
            if (world.rank() != (slow + ranks / 2) % ranks) return;
            EXPECT_LT(rank.now() - began, 3 * millisecond) << "for rank " << slow;
        });
    }
}

}  // namespace

}  // namespace chorus::simulation
