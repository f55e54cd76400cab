// Operation::abort and Deadline, for every kind of operation in every state.
//
// A scenario is played with its frames held, one small step at a time: a rank starts, a frame arrives, or tasks resume.
// It is played again for each of its operations and each number of steps, and that operation is aborted there.
#include <set>

#include "construct/topologies.hpp"
#include "deadline.hpp"
#include "engine/request/partitioned.hpp"
#include "test_window.hpp"

namespace chorus::simulation {

namespace {

constexpr ErrorCode abort_error = code_of(Err::pending);

/// What the program writes to the buffers of an operation that it has aborted.
constexpr std::uint64_t poison = 0xdead'dead'dead'dead;

/// An operation, with the program's buffers.
struct Entry {
    [[nodiscard]] Words& sent() { return trial ? trial->sent : own_sent; }
    [[nodiscard]] Words& received() { return trial ? trial->received : own_received; }
    [[nodiscard]] bool has_right_data() { return trial ? trial->mistake().empty() : own_received == own_expected; }

    Words own_sent;
    Words own_expected;
    Words own_received = Words(own_expected.size());
    std::unique_ptr<Trial> trial;
    Ref<Request> request;
};

/// One rank's part in a scenario.
struct Side {
    [[nodiscard]] Rank rank() const { return comm->rank(); }
    Entry& add(Words sent, Words expected = {}) { return entries.emplace_back(std::move(sent), std::move(expected)); }

    void send(Count bytes, bool synchronous = false) {
        Entry& entry = add(pattern(bytes));
        entry.request = new SendRequest(*comm, datatype(Basic::byte), comm->endpoint_at(1 - rank()),
                                        envelope_from(*comm, rank(), sends++), bytes_of_all(entry.sent()), synchronous);
        entry.request->start();
    }
    void receive(Count bytes) {
        Entry& entry = add({}, pattern(bytes));
        entry.request =
            new ReceiveRequest(comm->worker, *comm, datatype(Basic::byte), envelope_from(*comm, 1 - rank(), receives++),
                               bytes_of_all(entry.received()));
        entry.request->start();
    }
    void start_collective(const AnyCatalog& operation, const Algorithm& algorithm, Count words) {
        Entry& entry = add({});
        entry.trial = std::make_unique<Trial>(*comm, operation, Variant{words});
        entry.trial->force(algorithm);
        entry.request = entry.trial->start();
    }

    Ref<Comm> comm;
    std::optional<TestWindow> window;
    std::deque<Entry> entries;
    int sends = 0;
    int receives = 0;
};

struct Scenario {
    using Action = std::function<void(Side&)>;

    Setup setup;
    Action start;
    Action prepare = {};   ///< Frames flow meanwhile, as they do in `conclude`.
    Action midway = {};    ///< For when no frame is on its way, the first time.
    Action conclude = {};  ///< Every operation is done by then.
};

struct Victim {
    Rank rank;
    std::size_t entry;
    int steps;
    bool by_deadline;
};

struct Coverage {
    std::set<Send::State> sends;
    std::set<Receive::State> receives;
    int aborts = 0;
    int deadlines = 0;
    int failed_peers = 0;
};

class Play {
public:
    Play(const Scenario& scenario, std::uint64_t seed, Coverage& coverage)
        : scenario_(scenario), coverage_(coverage), stage_(seeded(scenario.setup, seed)), sides_(stage_.size()) {
        stage_.on_all([&](Comm& world) {
            sides_[world.rank()].comm = duplicate(world);
            if (scenario.prepare) scenario.prepare(sides_[world.rank()]);
        });
        stage_.hold_frames(true);
    }

    /// Takes a step, if there is one left.
    bool step() {
        if (resumes_) {
            stage_.poll(*std::exchange(resumes_, std::nullopt));
            return true;
        }
        std::vector<std::pair<Rank, Rank>> busy;
        for (Rank from = 0; from < stage_.size(); ++from) {
            for (Rank to = 0; to < stage_.size(); ++to) {
                if (!stage_.held(from, to).empty()) busy.emplace_back(from, to);
            }
        }
        if (started_ < stage_.size() && (busy.empty() || stage_.scheduler.by_chance(0.5))) {
            const auto rank = static_cast<Rank>((started_++ + stage_.setup.seed) % stage_.size());
            act(rank, scenario_.start);
            return true;
        }
        if (busy.empty()) return pass_midway();
        const auto [from, to] = busy[stage_.scheduler.random() % busy.size()];
        stage_.release(from, to);
        stage_.on(to, [](Comm& world) { world.worker.poll_frames(); });
        if (!stage_.rank(to).worker->tasks.empty()) resumes_ = to;
        if (!stage_.rank(from).worker->endpoints.all_sent()) stage_.poll(from);
        return true;
    }

    /// The operations that could be aborted now.
    void list_victims(std::vector<Victim>& victims, int steps) {
        for (Rank rank = 0; rank < stage_.size(); ++rank) {
            for (std::size_t index = 0; index < sides_[rank].entries.size(); ++index) {
                if (!sides_[rank].entries[index].request->done()) victims.push_back({rank, index, steps, false});
            }
        }
    }

    void abort(const Victim& victim) {
        Entry& entry = sides_[victim.rank].entries[victim.entry];
        Operation& operation = entry.request->operation();
        note_state(operation);
        stage_.on(victim.rank, [&](Comm& world) {
            if (!victim.by_deadline) return entry.request->abort(abort_error);
            const Nanoseconds time = world.worker.platform.now() + microsecond;
            const Deadline deadline(world.worker, operation, time, abort_error);
            wait_until_deadline(world.worker, time + microsecond, [&] { return operation.done(); });
        });
        // Waiting for a deadline makes progress, which may have been all that the operation needed.
        if (victim.by_deadline && operation.done() && operation.status.error == 0) return;
        ++(victim.by_deadline ? coverage_.deadlines : coverage_.aborts);
        EXPECT_TRUE(operation.done() || stage_.setup.pins_memory);
        while (!operation.done()) {
            note_state(operation);
            stage_.on(victim.rank, [&](Comm&) { entry.request->abort(abort_error); });
            ASSERT_TRUE(step());
        }
        EXPECT_EQ(operation.status.error, abort_error);
        note_state(operation);
        std::ranges::fill(entry.sent(), poison);
        std::ranges::fill(entry.received(), poison);
        aborted_ = &entry;
    }

    /// Lets the rest happen, and checks what has become of every operation. The Stage then checks the tables.
    void finish() {
        run_out();
        for (Rank rank = 0; rank < stage_.size(); ++rank) {
            EXPECT_TRUE(stage_.rank(rank).worker->receives.all().empty()) << "a matched receive waits for ever";
            for (Entry& entry : sides_[rank].entries) check(entry);
        }
        // What is left has found no match, and never will.
        for (Rank rank = 0; rank < stage_.size(); ++rank) {
            for (Entry& entry : sides_[rank].entries)
                stage_.on(rank, [&](Comm&) { entry.request->abort(abort_error); });
        }
        run_out();
        for (Rank rank = 0; rank < stage_.size(); ++rank) receive_strays(rank);

        stage_.hold_frames(false);
        stage_.on_all([&](Comm& world) {
            Side& side = sides_[world.rank()];
            if (scenario_.conclude) scenario_.conclude(side);
            expect_right(world, coll::alltoall, {.words = 2100});
            for (Entry& entry : side.entries) {
                EXPECT_TRUE(entry.request->done());
                if (&entry == aborted_) check(entry);
            }
            side.entries.clear();
            side.window.reset();
            side.comm = {};
        });
    }

private:
    static Setup seeded(Setup setup, std::uint64_t seed) {
        setup.seed = seed;
        return setup;
    }

    void act(Rank rank, const Scenario::Action& action) {
        stage_.on(rank, [&](Comm&) { action(sides_[rank]); });
    }

    /// No frame is on its way. Says whether any rank has something to do even so.
    bool pass_midway() {
        bool worked = false;
        for (Rank rank = 0; rank < stage_.size() && !worked; ++rank)
            stage_.on(rank, [&](Comm& world) { worked = world.worker.catch_up(); });
        if (worked || !scenario_.midway || std::exchange(past_midway_, true)) return worked;
        for (Rank rank = 0; rank < stage_.size(); ++rank) act(rank, scenario_.midway);
        return true;
    }

    void run_out() {
        while (step()) {}
    }

    void note_state(const Operation& operation) {
        if (const auto* send = dynamic_cast<const Send*>(&operation)) coverage_.sends.insert(send->state());
        if (const auto* receive = dynamic_cast<const Receive*>(&operation)) coverage_.receives.insert(receive->state());
    }

    void check(Entry& entry) {
        const Operation& operation = entry.request->operation();
        if (&entry == aborted_) {
            EXPECT_EQ(operation.status.error, abort_error);
            EXPECT_TRUE(entry.received() == Words(entry.received().size(), poison)) << "an aborted buffer is written";
        } else if (operation.done() && operation.status.error == 0 && !operation.status.cancelled) {
            EXPECT_TRUE(entry.has_right_data()) << "an operation has succeeded with wrong data";
        } else {
            EXPECT_NE(aborted_, nullptr) << "an operation has not succeeded, although none was aborted";
            coverage_.failed_peers += operation.done() ? 1 : 0;
        }
    }

    /// Messages may have been kept for a receive that was aborted. None may hold what was written after an abort.
    void receive_strays(Rank rank) {
        Worker& worker = *stage_.rank(rank).worker;
        while (!worker.unexpected.empty()) {
            Message stray{};
            worker.unexpected.for_each([&](const Message& message) { stray = message; });
            Words room(64 * KiB);
            Receive in(worker, stray.envelope, bytes_of_all(room));
            stage_.on(rank, [&](Comm&) { in.start(); });
            run_out();
            ASSERT_TRUE(in.done());
            EXPECT_TRUE(in.status.error != 0 || std::ranges::find(room, poison) == room.end());
        }
    }

    const Scenario& scenario_;
    Coverage& coverage_;
    Stage stage_;
    std::deque<Side> sides_;
    int started_ = 0;
    bool past_midway_ = false;
    std::optional<Rank> resumes_;  ///< It has had a frame, and its tasks have not run since.
    Entry* aborted_ = nullptr;
};

class Aborts : public testing::Test {
protected:
    void sweep(const std::string& name, const Scenario& scenario, int seed_count = 2) {
        const int before = coverage.aborts;
        for (const std::uint64_t seed : seeds(seed_count)) {
            std::vector<Victim> victims;
            {
                failure_context = name;
                Play undisturbed(scenario, seed, coverage);
                for (int steps = 1; undisturbed.step(); ++steps) undisturbed.list_victims(victims, steps);
                undisturbed.finish();
            }
            for (std::size_t i = 0; i < victims.size(); ++i) {
                play(name, scenario, seed, victims[i]);
                victims[i].by_deadline = true;
                if ((i + seed) % 4 == 0) play(name, scenario, seed, victims[i]);
            }
        }
        EXPECT_GT(coverage.aborts, before) << name;
    }

    /// Every way between two ranks. A link takes one frame, or many.
    static std::vector<std::pair<std::string, simulation::Setup>> routes() {
        const Shape apart = Shape::even(2, 1);
        return {{"shared memory", {}},
                {"narrow shared memory", {.window = 1}},
                {"CMA", {.parameters = {{"single_copy_from", "1KiB"}}}},
                {"a network", {.shape = apart, .window = 1}},
                {"a network without bulk data", {.shape = apart, .window = 1, .bulk_data = false}},
                {"a network card", {.shape = apart, .pins_memory = true}},
                {"RMA reads", {.shape = apart, .window = 1, .pins_memory = true, .rma_reads = true}}};
    }

    void sweep_routes(const std::string& name, Scenario scenario) {
        for (const auto& [route, setup] : routes()) {
            scenario.setup = setup;
            sweep(text("{} over {}", name, route), scenario);
        }
    }

    Coverage coverage;

private:
    void play(const std::string& name, const Scenario& scenario, std::uint64_t seed, const Victim& victim) {
        failure_context = text("{}: operation {} of rank {} is aborted after {} steps{}", name, victim.entry,
                               victim.rank, victim.steps, victim.by_deadline ? ", by a deadline" : "");
        Play play(scenario, seed, coverage);
        for (int steps = 0; steps < victim.steps; ++steps) ASSERT_TRUE(play.step());
        play.abort(victim);
        play.finish();
        failure_context.clear();
    }
};

TEST_F(Aborts, SendsAndReceives) {
    for (const Count bytes : {Count{64}, 40 * KiB, 136 * KiB}) {
        sweep_routes(text("two messages of {} bytes", bytes), {.start = [&](Side& side) {
                         for (const bool synchronous : {true, false}) {
                             if (side.rank() == 0) side.send(bytes, synchronous);
                             if (side.rank() == 1) side.receive(bytes);
                         }
                     }});
    }
    sweep_routes("a message in pieces", {.start = [](Side& side) {
                     if (side.rank() == 0) side.send(56 * KiB);
                     if (side.rank() == 1) side.receive(56 * KiB);
                 }});
    sweep_routes("an exchange", {.start = [](Side& side) {
                     side.receive(72 * KiB);
                     side.send(72 * KiB);
                 }});
    using enum Send::State;
    EXPECT_EQ(coverage.sends, (std::set{idle, queued, zero_copy, awaiting_match, streaming, aborting}));
    EXPECT_EQ(coverage.receives,
              (std::set{Receive::State::idle, Receive::State::posted, Receive::State::awaiting_data}));
    EXPECT_GT(coverage.deadlines, 0);
    EXPECT_GT(coverage.failed_peers, 0);
}

TEST_F(Aborts, EveryCollectiveAlgorithm) {
    for (const AnyCatalog* operation : AnyCatalog::all()) {
        for (const Algorithm& algorithm : operation->algorithms()) {
            const Provider provider = algorithm.provider;
            if (provider == Provider::self) continue;  // They are done when they have started.
            const auto start = [&](Side& side) { side.start_collective(*operation, algorithm, 3); };
            const auto prepare = [&](Side& side) {
                side.comm = provider == Provider::inter ? join_halves(*side.comm, 1)
                                                        : create_grid(*side.comm, {{3}, {false}}, 3);
            };
            // Without an eager limit, the shortest message can be aborted half way.
            const simulation::Setup setup{.shape = provider == Provider::shared ? Shape{{3}} : Shape{{1, 2}},
                                          .parameters = {{"eager_limit", "0"}, {"coll_relay_degree", "1"}}};
            sweep(text("{}:{}", operation->name, algorithm.name), {setup, start, prepare}, 1);
        }
    }
    EXPECT_GT(coverage.deadlines, 0);
    EXPECT_GT(coverage.failed_peers, 0);
}

/// The first waits for a condition in the shared area, and the others wait behind it in the area's Sequencer.
TEST_F(Aborts, CollectivesThatQueueForASharedArea) {
    for (const int ranks : {2, 5}) {
        const auto start = [](Side& side) {
            for (const Count words : {1, 40'000, 2})
                side.start_collective(coll::allreduce, *coll::allreduce.find("shared"), words);
        };
        const auto prepare = [](Side& side) { expect_right(*side.comm, coll::allreduce, {.nonblocking = true}); };
        sweep(text("allreduces on {} ranks", ranks), {{Shape::even(1, ranks)}, start, prepare}, 1);
    }
}

TEST_F(Aborts, PartitionedMessages) {
    constexpr Count bytes = 48 * KiB;
    const auto start = [](Side& side) {
        Comm& comm = *side.comm;
        const Envelope envelope{comm.context(Channel::partitioned), 0, 0};
        const Datatype& type = datatype(Basic::byte);
        if (side.rank() == 0) {
            Entry& entry = side.add(pattern(bytes));
            const auto send = make<PartitionedSend>(comm.worker, comm, comm, type, bytes_of_all(entry.sent()), 2,
                                                    envelope, &comm.endpoint_at(1));
            (entry.request = send)->start();
            if (send->mark_ready(1)) send->send_marked();
        } else {
            Entry& entry = side.add({}, pattern(bytes));
            entry.request =
                make<PartitionedReceive>(comm.worker, comm, comm, type, bytes_of_all(entry.received()), 3, envelope, 0);
            entry.request->start();
        }
    };
    const auto mark_the_rest = [](Side& side) {
        if (side.rank() != 0) return;
        auto& send = static_cast<PartitionedSend&>(*side.entries[0].request);
        if (send.mark_ready(0)) send.send_marked();
    };
    sweep_routes("a partitioned message", {.start = start, .midway = mark_the_rest});
}

TEST_F(Aborts, AFlushOfBufferedSends) {
    const auto start = [](Side& side) {
        if (side.rank() == 1) return side.receive(72 * KiB);
        Comm& comm = *side.comm;
        Entry& entry = side.add(pattern(72 * KiB));
        comm.send_buffer.attach({.automatic = true});
        comm.send_buffer.send(comm.endpoint_at(1), envelope_from(comm, 0), bytes_of_all(entry.sent()));
        entry.request = comm.send_buffer.start_flush(comm.worker, &comm);
    };
    sweep_routes("a buffered send", {.start = start, .conclude = [](Side& side) { side.comm->send_buffer.detach(); }});
}

TEST_F(Aborts, ABufferedSendGivesItsRoomBack) {
    Simulation({.seed = one_seed()}).run([](Comm& world) {
        if (world.rank() != 0) return;
        const Words data = pattern(MiB);
        world.send_buffer.attach({.size = MiB});
        for (int round = 0; round < 2; ++round) {
            world.send_buffer.send(world.endpoint_at(1), envelope_from(world, 0), bytes_of_all(data));
            ASSERT_EQ(world.worker.sends.all().size(), 1U);
            world.worker.sends.all().front()->abort(abort_error);
        }
        world.send_buffer.detach();
    });
}

TEST_F(Aborts, OneSidedTransfers) {
    constexpr Count words = 9 * KiB;
    const auto prepare = [](Side& side) {
        side.window.emplace(*side.comm, WindowFlavor::create, 3 * words);
        for (const int part : {1, 2}) std::ranges::copy(pattern(8 * words, part), &side.window->words()[part * words]);
        rma::fence(**side.window, true);
    };
    const auto start = [](Side& side) {
        if (side.rank() != 0) return;
        const TestWindow& window = *side.window;
        Entry& put = side.add(pattern(8 * words));
        put.request = rma::Transfer::issue(*window, window.put(1, 0, put.sent()));
        Entry& get = side.add({}, pattern(8 * words, 1));
        get.request = rma::Transfer::issue(*window, window.get(1, words, get.received()));
        Entry& add = side.add(Words(words / 3), pattern(8 * words, 2));
        add.own_expected.resize(words / 3);
        add.own_received.resize(words / 3);
        add.request = rma::Transfer::issue(*window, window.fetch_and_add(1, 2 * words, add.sent(), add.received()));
    };
    const auto conclude = [](Side& side) {
        rma::fence(**side.window, false);
        const Words put = side.window->part(0, words);
        EXPECT_TRUE(std::ranges::find(put, poison) == put.end());
        EXPECT_TRUE(side.window->part(2 * words, words) == pattern(8 * words, 2));
    };
    sweep_routes("a put, a get and an update", {.start = start, .prepare = prepare, .conclude = conclude});
}

/// Rank 0 asks for a lock that rank 1 holds at first. Whatever becomes of the request, the lock must not stay taken.
TEST_F(Aborts, RequestsForALock) {
    const auto prepare = [](Side& side) {
        side.window.emplace(*side.comm, WindowFlavor::create, 1);
        if (side.rank() == 1) rma::lock(**side.window, 1, rma::Claim::exclusive);
    };
    const auto unlock = [](Side& side) {
        if (side.rank() == 1) rma::unlock(**side.window, 1);
    };
    for (const auto& [ask, give_back] : {std::pair(rma::Action::lock_exclusive, rma::Action::unlock_exclusive),
                                         std::pair(rma::Action::lock_shared, rma::Action::unlock_shared)}) {
        const auto start = [ask = ask](Side& side) {
            if (side.rank() == 0)
                side.add({}).request = rma::Transfer::issue(**side.window, {ask, 1, {}, {}, {}, {}, true});
        };
        const auto return_lock = [give_back = give_back](Side& side) {
            if (side.rank() == 0 && side.entries[0].request->peek().error == 0)
                rma::Transfer::issue(**side.window, {give_back, 1});
        };
        sweep("a request for a lock, in a window that is then freed",
              {{Shape::even(2, 1)}, start, prepare, unlock, return_lock});
        const auto conclude = [&](Side& side) {
            return_lock(side);
            rma::lock(**side.window, 1, rma::Claim::exclusive);
            rma::unlock(**side.window, 1);
        };
        sweep("a request for a lock", {{Shape::even(2, 1)}, start, prepare, unlock, conclude});
    }
}

TEST_F(Aborts, AGeneralizedRequest) {
    Simulation({Shape::even(1, 1), one_seed()}).run([](Comm& world) {
        int frees = 0;
        const auto request =
            make<GeneralizedRequest>(GeneralizedRequest::Callbacks{[] { return Status{}; },
                                                                   [&] {
                                                                       ++frees;
                                                                       return 0;
                                                                   },
                                                                   [](bool /*complete*/) { return 0; }});
        request->start();
        const Nanoseconds time = world.worker.platform.now() + second;
        const Deadline deadline(world.worker, request->operation(), time, abort_error);
        wait_for(world.worker, request->operation());
        EXPECT_EQ(world.worker.platform.now(), time);
        request->complete();  // The program may still finish its part.
        EXPECT_EQ(request->peek().error, abort_error);
        EXPECT_EQ(request->collect().error, abort_error);
        EXPECT_EQ(frees, 1);
    });
}

/// Notes how far it has come, and whether its variables have been destroyed.
Task receive_twice(Schedule& schedule, Envelope envelope, std::shared_ptr<int>* progress,
                   std::function<void()>* between) {
    const std::shared_ptr<int> held = *progress;
    schedule.receive(envelope, {});
    co_await schedule.pending();
    ++*held;
    (*between)();
    schedule.receive(envelope, {});
    co_await schedule.pending();
    ++*held;
}

TEST_F(Aborts, AScheduleThatIsReadyOrInACallback) {
    for (const bool in_callback : {false, true}) {
        Simulation({Shape::even(1, 1), one_seed()}).run([&](Comm& world) {
            Schedule schedule(world.worker);
            auto progress = std::make_shared<int>(0);
            std::function<void()> callback = [&] {
                const Call::Unlocked in_the_program;
                const Call call("MPI from a callback");
                schedule.abort(abort_error);
                EXPECT_FALSE(schedule.done());
            };
            schedule.start([&] { return receive_twice(schedule, envelope_from(world, 0), &progress, &callback); });
            world.endpoint_at(0).send(frame(MessageFrame::eager, 0, envelope_from(world, 0)));
            SimulatedRank::of(world).compute(microsecond);
            world.worker.poll_frames();
            ASSERT_FALSE(world.worker.tasks.empty());
            if (!in_callback) schedule.abort(abort_error);
            world.worker.catch_up();
            EXPECT_TRUE(schedule.done());
            EXPECT_EQ(schedule.status.error, abort_error);
            EXPECT_EQ(*progress, in_callback ? 1 : 0);
            EXPECT_EQ(progress.use_count(), 1);
        });
    }
}

TEST_F(Aborts, ADeadlineThatIsMetChangesNothing) {
    Simulation({Shape::even(2, 1), one_seed()}).run([](Comm& world) {
        Trial trial(world, coll::allreduce, {});
        const Ref<Request> request = trial.start();
        const Nanoseconds time = world.worker.platform.now() + millisecond;
        const Deadline deadline(world.worker, request->operation(), time, abort_error);
        wait_until_deadline(world.worker, time + millisecond, [] { return false; });
        EXPECT_EQ(request->collect().error, 0);
        EXPECT_EQ(trial.mistake(), "");
    });
}

}  // namespace

}  // namespace chorus::simulation
