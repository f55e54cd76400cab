// Making communicators on many ranks.
#include "comm/node_layout.hpp"
#include "construct/hardware.hpp"
#include "construct/topologies.hpp"
#include "support.hpp"

namespace chorus::simulation {

namespace {

void on_many_ranks(const Program& program) {
    Simulation({uneven_nodes(many_ranks), one_seed(), {}, Faults::survivable()}).run(program);
}

TEST(Constructors, SplitOrdersByKeyAndLeavesOutTheUndefined) {
    on_many_ranks([](Comm& world) {
        const int color = world.rank() % 5;
        const Ref<Comm> part = split(world, color == 4 ? undefined : color, -world.rank());
        ASSERT_EQ(static_cast<bool>(part), color != 4);
        if (!part) return;
        std::vector<PeerId> members;
        for (Rank rank = color; rank < world.size(); rank += 5) members.push_back(rank);
        std::ranges::reverse(members);
        EXPECT_TRUE(part->group->members == RangeList(members));
        expect_right(*part, coll::allreduce, {.ordered = true});
    });
}

TEST(Constructors, SplitByRollCallGivesTheSameGroups) {
    using Choice = int (*)(Rank);
    constexpr Choice scrambled = [](Rank rank) { return static_cast<int>(mix(1, rank)); };
    const std::array<Choice, 6> colors{[](Rank) { return 0; },
                                       [](Rank rank) { return rank; },
                                       [](Rank rank) { return rank / 6; },
                                       [](Rank rank) { return rank % 5 == 4 ? undefined : rank % 5; },
                                       [](Rank rank) { return rank / 3 % 4; },
                                       [](Rank rank) { return static_cast<int>(mix(2, rank) % 3); }};
    const std::array<Choice, 6> keys{[](Rank) { return 0; },
                                     [](Rank rank) { return -rank; },
                                     [](Rank rank) { return rank % 7; },
                                     [](Rank rank) { return -rank / 4; },
                                     [](Rank rank) { return rank % 2 == 0 ? INT_MIN : INT_MAX; },
                                     scrambled};
    for (const int size : {2, 3, 8, 13, 61}) {
        Simulation simulation({Shape::even(size, 1),
                               one_seed(),
                               {},
                               Faults::survivable(),
                               {{"split_gather_limit", "0"}, {"eager_limit", "0"}}});
        simulation.run([&](Comm& world) {
            const int cut = (size + 2) / 3;
            const Ref<Group> lower = job_ranks(world.worker, 0, cut);
            const Ref<Group> upper = job_ranks(world.worker, cut, size - cut);
            const Ref<Comm> halves = world.rank() < cut ? child_of(world, lower, upper) : child_of(world, upper, lower);
            for (const Choice color : colors) {
                for (const Choice key : keys) {
                    const int own = color(world.rank());
                    const auto chosen_from = [&](const Group& group) {
                        std::vector<PeerId> members;
                        std::ranges::copy_if(group.members, std::back_inserter(members),
                                             [&](Rank rank) { return color(rank) == own && own != undefined; });
                        std::ranges::stable_sort(members, {}, key);
                        return RangeList(members);
                    };
                    for (Comm* parent : {&world, halves.get()}) {
                        const RangeList locals = chosen_from(*parent->group);
                        const RangeList partners = chosen_from(*parent->partners);
                        const Ref<Comm> part = split(*parent, own, key(world.rank()));
                        ASSERT_EQ(static_cast<bool>(part), partners.size() > 0);
                        EXPECT_TRUE(!part || (part->group->members == locals && part->partners->members == partners));
                    }
                }
            }
        });
    }
}

TEST(Constructors, ALayoutFindsEachMembersNode) {
    for (const Shape& shape :
         {Shape{.nodes = {7, 1, 12, 5}}, Shape{.nodes = {7, 1, 12, 5}, .round_robin = true},
          Shape{.nodes = {5, 5, 5, 5, 4, 4}, .round_robin = true}, Shape{.nodes = {7, 6, 6}, .round_robin = true}}) {
        Simulation({shape, one_seed()}).run([](Comm& world) {
            const int size = world.size();
            const Rank own = world.rank();
            for (const RangeList& ranks :
                 {RangeList(0, size), RangeList(size - 1, size, -1), RangeList(own % 3, (size + 2 - own % 3) / 3, 3)}) {
                const Ref<Group> group = world.group->select(ranks);
                const NodeLayout& layout = group->layout();
                std::vector<RangeList> expected(layout.node_count());
                for (Rank rank = 0; rank < group->size(); ++rank) expected.at(layout.node_of(rank)).push_back(rank);
                EXPECT_TRUE(layout.ranks() == expected);
                EXPECT_TRUE(layout.ranks_here == expected[layout.node_of(group->own_rank)]);
                const auto is_run = [](const RangeList& node) { return node == RangeList(node[0], node.size()); };
                EXPECT_EQ(layout.consecutive, std::ranges::all_of(expected, is_run));
                const Rank place = layout.local->own_rank;
                for (int node = 0; node < layout.node_count(); ++node) {
                    EXPECT_EQ(layout.first_ranks[node], expected[node][0]);
                    EXPECT_TRUE(place >= layout.fewest_ranks ||
                                (*layout.lane())[node] == (*group)[expected[node][place]]);
                }
            }
        });
    }
}

TEST(Constructors, DuplicatesKeepTheirCollectivesApart) {
    on_many_ranks([](Comm& world) {
        const std::array comms{duplicate(world), duplicate(world)};
        std::array<Trial, 2> trials{Trial(*comms[0], coll::bcast, {.words = 2}),
                                    Trial(*comms[1], coll::bcast, {.words = 3})};
        const int first = world.rank() % 2;
        for (const Ref<Request>& request : {trials[first].start(), trials[1 - first].start()}) {
            wait_for(world.worker, request->operation());
            EXPECT_EQ(request->collect().error, 0);
        }
        EXPECT_EQ(trials[0].mistake() + trials[1].mistake(), "");
    });
}

TEST(Constructors, GridsAndTheirRows) {
    on_many_ranks([](Comm& world) {
        const int layers = many_ranks / 16;
        const Ref<Comm> grid = create_grid(world, {{layers, 2, 8}, {true, true, false}}, many_ranks);
        ASSERT_EQ(static_cast<bool>(grid), world.rank() < many_ranks);
        if (!grid) return;
        expect_right(*grid, coll::neighbor_alltoall);
        const Ref<Comm> row = create_subgrid(*grid, {true, false, false});
        EXPECT_EQ(row->size(), layers);
        EXPECT_EQ(row->rank(), world.rank() / 16);
        expect_right(*row, coll::allgather);
    });
}

TEST(Constructors, SuccessiveGraphsLearnOnlyTheirOwnEdges) {
    on_many_ranks([](Comm& world) {
        const auto at = [&](int distance) { return (world.rank() + distance + world.size()) % world.size(); };
        for (const int distance : {1, 7, 40}) {
            // Each rank names an edge between two others, and rank 0 also a long list of loops at rank 1.
            std::vector<Edge> edges{{at(distance), at(2 * distance), distance}};
            if (world.rank() == 0) edges.resize(10'000, {1, 1, 0});
            const Ref<Comm> graph = create_distributed_graph(world, edges, true);
            std::vector<Rank> sources = graph->topology->sources.ranks;
            EXPECT_EQ(std::erase(sources, world.rank()), world.rank() == 1 ? 9999U : 0U);
            EXPECT_EQ(sources, std::vector{at(-distance)});
            EXPECT_EQ(std::ranges::count(graph->topology->destinations.ranks, at(distance)), 1);
        }
    });
}

TEST(Constructors, IntercommunicatorsAndTheirMerger) {
    on_many_ranks([](Comm& world) {
        const Rank boundary = world.size() / 3;
        const bool low = world.rank() < boundary;
        const Ref<Comm> inter = join_halves(world, boundary);
        EXPECT_EQ(inter->partners->size(), low ? world.size() - boundary : boundary);
        expect_right(*duplicate(*inter), coll::allreduce);
        const Ref<Comm> merged = merge(*inter, low);
        EXPECT_EQ(merged->rank(), (world.rank() + world.size() - boundary) % world.size());
        expect_right(*merged, coll::scan, {.ordered = true});
    });
}

TEST(Constructors, HardwareIsSubdividedFromNodesToCaches) {
    Simulation({Shape::even(2, 64), one_seed()}).run([](Comm& world) {
        Ref<Comm> comm = world;
        for (const int size : {64, 32, 16, 8}) {
            comm = subdivide(*comm, 0).comm;
            ASSERT_TRUE(comm);
            EXPECT_EQ(comm->size(), size);
            EXPECT_EQ(comm->rank(), world.rank() % size);
        }
    });
}

}  // namespace

}  // namespace chorus::simulation
