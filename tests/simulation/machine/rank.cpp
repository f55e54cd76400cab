#include "machine/rank.hpp"

#include "coll/relay.hpp"
#include "coll/select/selection.hpp"
#include "construct/world.hpp"
#include "machine/heap.hpp"
#include "machine/simulation.hpp"
#include "recovery/recovery.hpp"
#include "rma/window.hpp"

namespace chorus::simulation {

namespace {

class JoiningThread final : public Thread {
public:
    JoiningThread(Scheduler& scheduler, SimulatedThread& thread) : scheduler_(scheduler), thread_(thread) {}
    ~JoiningThread() override {
        thread_.joiner = scheduler_.running;
        while (!thread_.ended()) thread_.joiner->pause();
    }

private:
    Scheduler& scheduler_;
    SimulatedThread& thread_;
};

}  // namespace

SimulatedRank::SimulatedRank(Simulation& simulation, SimulatedNode& node, int core, Job job)
    : simulation(simulation), node(node), core(core), job(std::move(job)) {
    this->job.state->place = place_of(own_cpus());
    for (const Death& death : simulation.setup.faults.deaths) {
        if (death.rank == this->job.rank) last_step_ = death.step;
    }
}

SimulatedRank::~SimulatedRank() {
    const Call call("the simulator");
    // The fibres of one that has died still have operations in its tables.
    if (died) std::ignore = worker.release();
    worker.reset();
    process.worker_has_chores = false;
}

void SimulatedRank::start(const Program& program) {
    main_thread = &simulation.scheduler.spawn(*this, [this, &program] {
        try {
            live(program);
        } catch (const std::exception& exception) {
            simulation.fail(text("rank {} has failed: {}", job.rank, describe(code_of(exception))));
        }
    });
}

void SimulatedRank::live(const Program& program) {
    const Call call("MPI in a simulated program");
    worker = std::make_unique<Worker>(*this, job,
                                      Observers{.shared_memory = simulation.setup.cache_lines ? &cache : nullptr});
    process.worker = worker.get();
    set_up_selection(*worker);
    recovery::set_up(*worker);
    worker->start();
    worker->peers.await_job();
    worker->progress_thread.allow();
    const Ref<Comm> world = make_predefined_comm(*worker, comm_world);
    phase = Phase::running;
    program(*world);
    phase = Phase::finalizing;
    finish_world(*world);
    shut_down(*worker, true);
    phase = Phase::finished;
}

bool SimulatedRank::enter() {
    if (simulation.is_dead(job.rank)) return false;
    process.worker = worker.get();
    process.job = &job;
    process.speaker = job.rank;
    process.worker_has_chores = has_chores_;
    charged_rank = job.rank;
    return true;
}

void SimulatedRank::leave() {
    if (simulation.setup.exact_heap) process.pool.clear();
    charged_rank = nobody;
    has_chores_ = std::exchange(process.worker_has_chores, false);
    process.worker = nullptr;
    process.job = nullptr;
    while (!blocked_wires.empty() && blocked_wires.front()->pump()) blocked_wires.pop_front();
}

void SimulatedRank::compute(Nanoseconds duration) {
    if (std::exchange(process.worker_has_chores, false)) worker->before_return();
    const Call::Unlocked unlocked;
    for (const Nanoseconds end = now() + duration; now() < end;) pause(end);
}

void SimulatedRank::take_step(const std::function<void()>& half_of_it) {
    SimulatedThread* thread = simulation.scheduler.running;
    if (thread == nullptr || &thread->host != this || phase == Phase::starting || steps++ != last_step_) return;
    if (half_of_it) half_of_it();
    died = true;
    for (const auto& [id, endpoint] : worker->endpoints.all()) {
        if (auto* wire = dynamic_cast<Wire*>(endpoint.link.get())) wire->lose_last_frames();
    }
    simulation.survivors.rank_dies(job.rank);
    const Call::Unlocked unlocked;  // All ranks have the same lock.
    thread->pause();
}

std::string SimulatedRank::unfinished_work() {
    if (!worker) return {};
    std::string list;
    const auto add = [&](Count count, const char* what) {
        if (count != 0) list += text("{}{}: {}", list.empty() ? "" : ", ", what, count);
    };
    Count posted = 0;
    Count unexpected = 0;
    worker->posted.for_each([&](const auto& /*receive*/) { ++posted; });
    worker->unexpected.for_each([&](const auto& /*message*/) { ++unexpected; });
    add(posted, "posted receives");
    if (!worker->failures.any()) add(unexpected, "unexpected messages");
    add(std::ssize(worker->sends.all()), "sends that await an answer");
    add(std::ssize(worker->receives.all()), "receives that await data");
    add(worker->bytes_in_rendezvous, "bytes in rendezvous");
    add(worker->tasks.empty() ? 0 : 1, "queues of paused tasks");
    add(worker->endpoints.all_sent() ? 0 : 1, "queues of unsent frames");
    add(worker->service<Relay>().idle() ? 0 : 1, "relays with open bundles");
    const auto& windows = worker->service<rma::WindowService>();
    add(std::ssize(windows.awaiting_answers.all()), "one-sided transfers that await an answer");
    add(windows.unfinished, "unfinished one-sided transfers");
    return list;
}

Nanoseconds SimulatedRank::latency_to(const SimulatedRank& other) const {
    const Shape& shape = simulation.setup.shape;
    const Costs& costs = simulation.setup.costs;
    const auto share = [&](int cores) { return core / cores == other.core / cores; };
    if (&other == this) return 0;
    if (!share(shape.cores_per_socket)) return costs.within_node;
    if (!share(shape.cores_per_numa_domain)) return costs.within_socket;
    return share(shape.cores_per_cache) ? costs.within_cache : costs.within_numa_domain;
}

void SimulatedRank::spend_on_frame(Count copied_bytes) {
    spend(simulation.setup.costs.per_frame + copied_bytes * simulation.setup.costs.copy_per_kib / KiB);
}

Nanoseconds SimulatedRank::now() { return std::max(simulation.scheduler.now(), busy_until); }

void SimulatedRank::pause(Nanoseconds until) {
    if (Call::current() != nullptr) simulation.fail(text("rank {} waits while it holds the library lock", job.rank));
    take_step();
    Scheduler& scheduler = simulation.scheduler;
    const Faults& faults = simulation.setup.faults;
    if (scheduler.by_chance(faults.descheduling)) spend(scheduler.up_to(faults.longest_delay));
    scheduler.running->pause(until);
}

void SimulatedRank::yield() { pause(now() + microsecond); }

void SimulatedRank::sleep(Doorbell& bell, std::uint32_t armed, Nanoseconds limit) {
    if (bell.word != armed) return;
    std::vector<SimulatedThread*>& sleepers = [&]() -> auto& {
        const Uncharged uncharged;
        std::vector<SimulatedThread*>& on_bell = simulation.sleepers[&bell];
        on_bell.push_back(simulation.scheduler.running);
        return on_bell;
    }();
    pause(limit > 0 ? now() + limit : never);
    std::erase(sleepers, simulation.scheduler.running);
}

void SimulatedRank::wake(Doorbell& bell) {
    take_step();
    const auto found = simulation.sleepers.find(&bell);
    if (found == simulation.sleepers.end()) return;
    // If no thread runs, a wire is ringing for a frame whose latency has passed already.
    const bool by_thread = simulation.scheduler.running != nullptr;
    for (SimulatedThread* sleeper : found->second)
        sleeper->wake(by_thread ? now() + latency_to(static_cast<SimulatedRank&>(sleeper->host)) : 0);
}

std::unique_ptr<Thread> SimulatedRank::start_thread(const char* /*name*/, std::function<void()> work) {
    return std::make_unique<JoiningThread>(simulation.scheduler, simulation.scheduler.spawn(*this, std::move(work)));
}

std::unique_ptr<SharedMemory> SimulatedRank::create_memory(Count /*size*/, bool shared) {
    if (shared && simulation.setup.faults.no_shared_memory)
        fail(Err::no_mem, "the simulated node has no shared memory");
    return node.create_memory();
}

bool SimulatedRank::copy_by_cma(pid_t owner, std::byte* to, const std::byte* from, Count size) {
    if (&simulation.rank(owner - 1).node != &node) simulation.fail(text("rank {} uses CMA across nodes", job.rank));
    take_step([&] { std::memmove(to, from, size / 2); });
    const Setup& setup = simulation.setup;
    const bool fails = simulation.scheduler.by_chance(setup.faults.cma_failure) || simulation.is_dead(owner - 1);
    std::memmove(to, from, fails ? size / 2 : size);
    spend(setup.costs.cma_call + size * setup.costs.copy_per_kib / KiB);
    ++copied_by_cma.frames;
    copied_by_cma.bytes += fails ? 0 : size;
    return !fails;
}

bool SimulatedRank::read_from(pid_t owner, Aint remote, std::byte* local, Count size) {
    return copy_by_cma(owner, local, displace(nullptr, remote), size);
}

bool SimulatedRank::write_to(pid_t owner, Aint remote, const std::byte* local, Count size) {
    return copy_by_cma(owner, displace(nullptr, remote), local, size);
}

std::unique_ptr<Network> SimulatedRank::make_network(NetworkUser& user, ShmTransport& /*shm*/) {
    auto made = std::make_unique<SimulatedNetwork>(*this, user);
    network = made.get();
    return made;
}

std::unique_ptr<Link> SimulatedRank::adapt(std::unique_ptr<Link> link, int peer) {
    if (dynamic_cast<Wire*>(link.get()) != nullptr) return link;
    const Uncharged uncharged;
    return std::make_unique<Wire>(*this, simulation.rank(peer), std::move(link));
}

void SimulatedRank::end_job(std::string_view why, bool /*cut_off*/) {
    simulation.fail(text("rank {} ends the job: {}", job.rank, why));
}

Cpus SimulatedRank::own_cpus() {
    const Shape& shape = simulation.setup.shape;
    Cpu cpu;
    cpu.part(Level::hwthread) = cpu.part(Level::core) = core;
    cpu.part(Level::l3cache) = core - core % shape.cores_per_cache;
    cpu.part(Level::numa) = core - core % shape.cores_per_numa_domain;
    cpu.part(Level::package) = core - core % shape.cores_per_socket;
    return {cpu};
}

std::uint64_t SimulatedRank::random() { return simulation.scheduler.random(); }

}  // namespace chorus::simulation
