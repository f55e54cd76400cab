// The sparse exchange on many ranks: what it costs, and that it gets over faults.
#include "coll/sparse_exchange.hpp"
#include "machine/heap.hpp"
#include "support.hpp"

namespace chorus::simulation {

namespace {

/// Sends a block to each of `partners` ranks all over the job, and checks those that come.
void exchange_sparsely(Comm& world, int partners, Count bytes, int round = 0) {
    const Words own = pattern(bytes, world.rank() + round);
    std::vector<SparseBlock> outgoing;
    std::vector<Rank> sources;
    for (int k = 0; k < partners; ++k) {
        const int hop = 1 + round + k * (world.size() - 8) / partners;
        outgoing.push_back({(world.rank() + hop) % world.size(), bytes_of_all(own)});
        sources.push_back((world.rank() + world.size() - hop) % world.size());
    }
    std::ranges::sort(sources);
    std::vector<Words> blocks(partners, Words(own.size()));
    sparse_exchange(world, outgoing, [&](std::span<SparseBlock> incoming) {
        ASSERT_EQ(std::ssize(incoming), partners);
        for (int k = 0; k < partners; ++k) {
            EXPECT_EQ(incoming[k].partner, sources[k]);
            EXPECT_EQ(incoming[k].data.size(), bytes);
            incoming[k].data = bytes_of_all(blocks[k]);
        }
    });
    for (int k = 0; k < partners; ++k) EXPECT_EQ(blocks[k], pattern(bytes, sources[k] + round));
}

/// The most that a rank spends on one exchange, beyond what it does on a barrier.
struct SparseCost {
    SparseCost(int ranks, int partners) {
        Setup setup{Shape::even(ranks / 16, 16), one_seed()};
        setup.exact_heap = true;
        Stage stage(setup);
        const auto frames_for = [&](const Program& action) {
            std::vector<Count> sent(ranks);
            const auto count = [&](int sign) {
                for (Rank rank = 0; rank < ranks; ++rank)
                    sent[rank] +=
                        sign * (stage.rank(rank).sent_in_node.frames + stage.rank(rank).sent_on_network.frames);
            };
            count(-1);
            stage.on_all(action);
            count(1);
            return sent;
        };
        const std::vector<Count> for_barrier = frames_for([](Comm& world) {
            const Ref<Request> barrier = start_awaiting_members(world);
            wait_for(world.worker, barrier->operation());
            barrier->collect();
        });
        reset_heaps(ranks);
        const std::vector<Count> for_exchange =
            frames_for([&](Comm& world) { exchange_sparsely(world, partners, 64); });
        for (Rank rank = 0; rank < ranks; ++rank) {
            frames = std::max(frames, for_exchange[rank] - for_barrier[rank]);
            heap = std::max(heap, heap_of(rank).peak);
        }
        std::puts(text("{} ranks, {} partners: {} frames and {} bytes of heap a rank", ranks, partners, frames, heap)
                      .c_str());
    }

    Count frames = 0;
    Count heap = 0;
};

TEST(Sparse, CostsFollowThePartnersAndNotTheRanks) {
    constexpr int ranks = most_ranks_to_count + 16;
    const SparseCost small(ranks, 6);
    const SparseCost large(std::max(many_ranks, ranks), 6);
    // A block and its acknowledgement.
    EXPECT_EQ(small.frames, 2 * 6);
    EXPECT_EQ(large.frames, 2 * 6);
    EXPECT_EQ(SparseCost(ranks, 24).frames, 2 * 24);
    EXPECT_LT(large.heap, small.heap + 2 * KiB);
}

TEST(Sparse, FewRanksNeedNoAcknowledgements) {
    EXPECT_EQ(SparseCost(64, 24).frames - SparseCost(64, 6).frames, 24 - 6);
}

TEST(Sparse, SuccessiveExchangesStayApartUnderFaults) {
    for (const std::uint64_t seed : seeds(4)) {
        simulation::Setup setup{uneven_nodes(seed <= 2 ? 40 : most_ranks_to_count), seed, {}, Faults::survivable()};
        if (seed % 2 == 0) setup.parameters = {{"eager_limit", "0"}};
        Simulation(setup).run([](Comm& world) {
            int round = 0;
            for (const Count bytes : {Count{8}, 72 * KiB, Count{0}, 16 * KiB, KiB})
                exchange_sparsely(world, 3, bytes, round++);
        });
    }
}

}  // namespace

}  // namespace chorus::simulation
