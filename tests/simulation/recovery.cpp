// Ranks die at seeded steps of agreements, revocations and every kind of communication, and the others carry on.
#include "recovery/recovery.hpp"

#include <numeric>

#include "coll/sparse_exchange.hpp"
#include "construct/intercommunicators.hpp"
#include "construct/topologies.hpp"
#include "test_window.hpp"

namespace chorus::simulation {

namespace {

/// So many runs of each kind. A sanitizer makes them ten times as slow.
constexpr int runs = many_ranks >= 1024 ? 1000 : 100;

/// Numbers that are the same on every rank.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : seed_(seed) {}
    int below(Count limit) { return static_cast<int>(mix(seed_, ++throws_) % limit); }

private:
    std::uint64_t seed_;
    std::uint64_t throws_ = 0;
};

/// Up to four ranks die, each within its first `steps`. The first ranks are likelier to, as they have the most to do.
Setup deadly_setup(std::uint64_t seed, int most_ranks, Count steps) {
    Dice dice(seed);
    const int ranks = 2 + dice.below(most_ranks - 1);
    Setup setup{.shape = {.nodes = {}, .oversubscribed = dice.below(4) == 0}, .seed = seed};
    for (int left = ranks; left > 0; left -= setup.shape.nodes.back())
        setup.shape.nodes.push_back(dice.below(3) == 0 ? left : 1 + dice.below(left));
    setup.shape.cores_per_cache = 4;
    setup.cache_lines = true;
    setup.parameters.emplace_back("inbox_slots", dice.below(2) == 0 ? "8" : "1024");
    if (dice.below(2) == 0) setup.faults = Faults::survivable();
    for (int deaths = std::min(1 + dice.below(4), ranks - 1); deaths > 0; --deaths)
        setup.faults.deaths.push_back({dice.below(dice.below(2) == 0 ? ranks : std::min(ranks, 3)), dice.below(steps)});
    return setup;
}

ErrorCode finish(Request& request, Worker& worker) {
    wait_until(worker, [&] { return request.done(); });
    return request.collect().error;
}

ErrorCode agree_on(Comm& comm, int& flag) {
    const Ref<Request> request = recovery::agree(comm, flag);
    request->start();
    return finish(*request, comm.worker);
}

Ref<Comm> survivors_of(Comm& comm) {
    Ref<Comm> survivors;
    const Ref<Request> request = recovery::shrink(comm, survivors);
    request->start();
    EXPECT_EQ(finish(*request, comm.worker), 0);
    return survivors;
}

/// Runs `program`, which gives what all the survivors must have in common. Returns how many ranks have died.
int run_and_compare(const Setup& setup, const std::function<std::vector<Count>(Comm&)>& program) {
    Simulation simulation(setup);
    std::vector<std::vector<Count>> results(simulation.size());
    simulation.run([&](Comm& world) { results[world.rank()] = program(world); });
    int dead = 0;
    const std::vector<Count>* first = nullptr;
    for (Rank rank = 0; rank < simulation.size(); ++rank) {
        if (simulation.is_dead(rank)) {
            ++dead;
        } else if (first == nullptr) {
            first = &results[rank];
        } else {
            EXPECT_EQ(results[rank], *first) << "on rank " << rank;
        }
    }
    return dead;
}

/// Each rank clears a bit of its own, so a flag shows whose votes it has.
void expect_votes_of_the_living(Comm& world, int flag) {
    for (Rank rank = 0; rank < world.size(); ++rank) {
        EXPECT_TRUE((flag >> rank % 32 & 1) == 0 || std::ranges::count(world.failed, rank) == 1) << "rank " << rank;
    }
    EXPECT_TRUE(world.size() >= 32 || flag >> world.size() == -1);
}

std::vector<Count> agree_again_and_again(Comm& world) {
    std::vector<Count> results;
    for (int round = 0; round < 4; ++round) {
        std::vector<int> flags(1 + round % 3, static_cast<int>(~(1U << world.rank() % 32)));
        std::vector<Ref<Request>> requests;
        for (int& flag : flags) requests.emplace_back(recovery::agree(world, flag))->start();
        const int acknowledged = world.acknowledged;
        for (std::size_t i = flags.size(); i-- > 0;) {
            const ErrorCode error = finish(*requests[i], world.worker);
            expect_votes_of_the_living(world, flags[i]);
            const int absent = world.size() < 32 ? std::popcount<unsigned>(flags[i]) - (32 - world.size()) : 0;
            EXPECT_TRUE(error != 0 ? !world.failed.empty() : absent <= acknowledged);
            results.insert(results.end(), {flags[i], error});
        }
        recovery::acknowledge(world, INT_MAX);
    }
    const Ref<Comm> survivors = survivors_of(world);
    for (const PeerId member : survivors->group->members) results.push_back(member);
    return results;
}

TEST(Recovery, SurvivorsAgreeWhoeverDies) {
    int dead = 0;
    for (const std::uint64_t seed : seeds(runs))
        dead += run_and_compare(deadly_setup(seed, seed % 16 == 0 ? 100 : 20, 30), agree_again_and_again);
    EXPECT_TRUE(given_seed || dead > runs);
}

// A solver's work. Each kind checks its data if it succeeds, and else throws.

Count some_words(Dice& dice) { return std::array{1, 5, 100, 3000, 9000}[dice.below(5)]; }

/// With no revocation: the death alone has to end it.
void run_collective(Comm& comm, Dice& dice) {
    const AnyCatalog* operation = nullptr;
    do {
        operation = AnyCatalog::all()[dice.below(std::ssize(AnyCatalog::all()))];
    } while (operation->name.starts_with("neighbor"));
    Trial trial(comm, *operation,
                {.words = some_words(dice), .root = dice.below(99), .nonblocking = dice.below(2) == 0});
    const Algorithm& algorithm = operation->algorithms()[dice.below(std::ssize(operation->algorithms()))];
    if (trial.obstacle(algorithm) == nullptr) trial.force(algorithm);
    trial.run();
    EXPECT_EQ(trial.mistake(), "") << operation->name << ":" << trial.chosen().name;
}

void pass_round_the_ring(Comm& comm, Dice& dice) {
    const Count bytes = 8 * some_words(dice) * (1 + 4 * dice.below(2));
    const Rank left = (comm.rank() + comm.size() - 1) % comm.size();
    const Words sent = pattern(bytes, comm.rank());
    Words received(sent.size());
    Receive receive(comm.worker, envelope_from(comm, dice.below(2) == 0 ? left : any_source), bytes_of_all(received));
    Send send(comm.endpoint_at((comm.rank() + 1) % comm.size()), envelope_from(comm, comm.rank()), bytes_of_all(sent),
              dice.below(2) == 0);
    receive.start();
    send.start();
    wait_until(comm.worker, [&] { return receive.done() && (send.done() || receive.aborted()); });
    if (receive.aborted()) recovery::revoke(comm);
    wait_for(comm.worker, send);
    if (const ErrorCode error = std::max(receive.status.error, send.status.error); error != 0) throw error_with(error);
    EXPECT_EQ(received, pattern(bytes, left));
}

void exchange_sparsely(Comm& comm, Dice& dice) {
    const Count bytes = 8 * some_words(dice);
    const Words sent = pattern(bytes, comm.rank());
    const auto received = sparse_exchange(comm, {{(comm.rank() + 1) % comm.size(), bytes_of_all(sent)}});
    const Rank left = (comm.rank() + comm.size() - 1) % comm.size();
    ASSERT_EQ(received.size(), 1U);
    EXPECT_EQ(std::memcmp(received.at(left).data(), pattern(bytes, left).data(), bytes), 0);
}

void construct(Comm& comm, Dice& dice) {
    EXPECT_EQ(split(comm, comm.rank() % 2, 0)->rank(), comm.rank() / 2);
    const Ref<Comm> grid = create_grid(comm, {{comm.size()}, {true}}, comm.size());
    expect_right(*grid, coll::neighbor_alltoallv, {.words = some_words(dice)});
}

void use_window(Comm& comm, Dice& dice) {
    const Count words = some_words(dice);
    const Rank left = (comm.rank() + comm.size() - 1) % comm.size();
    const Rank right = (comm.rank() + 1) % comm.size();
    const Words sent = pattern(8 * words, comm.rank());
    const Words one{1};
    Words before(1);
    Words fetched(words);
    const TestWindow window(comm, dice.below(2) == 0 ? WindowFlavor::allocate : WindowFlavor::create, words + 1);
    if (dice.below(2) == 0) {
        rma::fence(*window, true);
        window.perform(window.put(right, 1, sent));
        rma::fence(*window, false);
    } else {
        rma::post(*window, {left});
        rma::start(*window, {right});
        window.perform(window.put(right, 1, sent));
        rma::end_access(*window);
        rma::wait_for_origins(*window);
    }
    EXPECT_EQ(window.part(1, words), pattern(8 * words, left));

    rma::lock(*window, 0, dice.below(2) == 0 ? rma::Claim::exclusive : rma::Claim::shared);
    window.perform(window.fetch_and_add(0, 0, one, before));
    rma::unlock(*window, 0);
    EXPECT_LT(before[0], static_cast<std::uint64_t>(comm.size()));
    rma::fence(*window, true);
    window.perform(window.get(right, 1, fetched));
    rma::fence(*window, false);
    EXPECT_EQ(fetched, sent);
}

std::vector<Count> solve(Comm& world) {
    constexpr std::array kinds{run_collective, run_collective,    run_collective, pass_round_the_ring,
                               construct,      exchange_sparsely, use_window};
    const std::uint64_t seed = SimulatedRank::of(world).simulation.setup.seed;
    std::vector<Count> history;
    Ref<Comm> comm = world;
    for (int step = 0; step < 5;) {
        Dice dice(mix(seed, step));
        const auto kind = kinds[dice.below(kinds.size())];
        const ErrorCode error = attempt([&] { kind(*comm, dice); });
        EXPECT_TRUE(error == 0 || error == code_of(Err::proc_failed) || error == code_of(Err::revoked))
            << describe(error);
        if (error != 0 && kind != run_collective) recovery::revoke(*comm);
        int succeeded = error == 0 ? 1 : 0;
        if (agree_on(*comm, succeeded) == 0 && succeeded != 0) {
            ++step;
        } else {
            const int before = comm->size();
            comm = survivors_of(*comm);
            EXPECT_LT(comm->size(), before) << "a step has failed, although nobody has died";
        }
        history.insert(history.end(), {step, comm->size()});
    }
    return history;
}

TEST(Recovery, ASolverOutlivesDeathsInEveryKindOfCall) {
    int dead = 0;
    for (const std::uint64_t seed : seeds(2 * runs))
        dead += run_and_compare(deadly_setup(seed, 12, seed % 2 == 0 ? 40 : 200), solve);
    EXPECT_TRUE(given_seed || dead > 2 * runs);
}

/// Some ranks wait on the communicator, and the others have freed it. One that dies may take a revocation with it, so
/// two revoke, and only one of those may die.
TEST(Recovery, ARevocationReachesAllThatWait) {
    for (const std::uint64_t seed : seeds(runs / 4)) {
        simulation::Setup setup = deadly_setup(seed, 40, 8);
        const Rank last = std::reduce(setup.shape.nodes.begin(), setup.shape.nodes.end()) - 1;
        for (Death& death : setup.faults.deaths) death.rank %= last;
        run_and_compare(setup, [&](Comm& world) {
            Ref<Comm> comm = duplicate(world);
            if (world.rank() == 0 || world.rank() == last) recovery::revoke(*comm);
            if (mix(seed, world.rank()) % 4 != 0) return std::vector<Count>();
            Receive receive(world.worker, envelope_from(*comm, last), {});
            receive.start();
            wait_for(world.worker, receive);
            EXPECT_EQ(receive.status.error, code_of(Err::revoked));
            return std::vector<Count>();
        });
    }
}

TEST(Recovery, BothGroupsOfAnIntercommunicatorHearOfADeathInOne) {
    int heard = 0;
    for (const std::uint64_t seed : seeds(runs / 4)) {
        run_and_compare(deadly_setup(seed, 12, 30), [&](Comm& world) {
            Ref<Comm> half;
            Ref<Comm> joined;
            int made = attempt([&] { half = split(world, world.rank() % 2, 0); }) == 0 ? 1 : 0;
            if (agree_on(world, made) != 0 || made == 0) return std::vector<Count>{-1};
            const Rank other = 1 - world.rank() % 2;
            const Bridge bridge{other, envelope_from(world, world.rank()), envelope_from(world, other)};
            // A leader that dies takes the other group with it; any other only its own, which has to tell the other.
            made =
                attempt([&] { joined = create_intercomm(*half, 0, Meeting::arranged, [&] { return bridge; }); }) == 0;
            if (agree_on(world, made) != 0 || made == 0) return std::vector<Count>{-2};
            int flag = other == 0 ? 5 : 6;
            const ErrorCode error = agree_on(*joined, flag);
            EXPECT_TRUE(error != 0 || flag == (other == 0 ? 6 : 5));
            heard += error != 0 ? 1 : 0;
            const Ref<Comm> survivors = survivors_of(*joined);
            return std::vector<Count>{error, survivors->size() + survivors->partners->size()};
        });
    }
    EXPECT_TRUE(given_seed || heard > 0);
}

/// A step is a frame's journey. The tree has eight children to a parent.
TEST(Recovery, AgreeingAndRevokingTakeLogarithmicallyManySteps) {
    Stage stage({Shape::even(many_ranks, 1), one_seed(), Costs::unit()});
    const int bits = std::bit_width<unsigned>(many_ranks - 1);
    const Nanoseconds agreeing = stage.on_all([](Comm& world) { EXPECT_EQ(survivors_of(world)->size(), many_ranks); });
    EXPECT_LE(agreeing / Costs::step, 2 * divide_up(bits, 3));
    const Nanoseconds revoking = stage.on_all([](Comm& world) {
        const Ref<Comm> comm = duplicate(world);
        if (world.rank() == 0) recovery::revoke(*comm);
        wait_until(world.worker, [&] { return comm->revoked; });
    });
    EXPECT_LE(revoking / Costs::step, bits);
}

}  // namespace

}  // namespace chorus::simulation
