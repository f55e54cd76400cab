// A simulated rank: its place in the job, its worker, and the platform that the worker is given.
#pragma once

#include "comm/comm.hpp"
#include "engine/worker.hpp"
#include "machine/network.hpp"
#include "machine/node.hpp"

namespace chorus::simulation {

class Simulation;

/// What each rank runs, between what MPI_Init and MPI_Finalize do. It holds the library lock, as if in one long call.
using Program = std::function<void(Comm& world)>;

struct Traffic {
    Count frames = 0;
    Count bytes = 0;
    Count messages = 0;  ///< However many frames each takes.
};

class SimulatedRank final : public Platform, public Host {
public:
    enum class Phase : std::uint8_t { starting, running, finalizing, finished };

    SimulatedRank(Simulation& simulation, SimulatedNode& node, int core, Job job);
    ~SimulatedRank() override;

    static SimulatedRank& of(const Comm& comm) { return static_cast<SimulatedRank&>(comm.worker.platform); }

    void start(const Program& program);

    /// For the program: spends time outside MPI.
    void compute(Nanoseconds duration);

    /// Counts a step, as for a Death. If it is the last, the rank does `half_of_it`, and this never returns.
    void take_step(const std::function<void()>& half_of_it = {});

    /// What is in the worker's tables. Empty if nothing is.
    [[nodiscard]] std::string unfinished_work();

    /// For a cache line, to a rank on the same node.
    [[nodiscard]] Nanoseconds latency_to(const SimulatedRank& other) const;
    void spend_on_frame(Count copied_bytes);
    void ring() { worker->doorbell().ring(*this); }

    Nanoseconds now() override;
    void yield() override;
    void sleep(Doorbell& bell, std::uint32_t armed, Nanoseconds limit) override;
    void wake(Doorbell& bell) override;
    std::unique_ptr<Thread> start_thread(const char* name, std::function<void()> work) override;
    std::byte* map_node_memory(Count offset, Count size) override { return node.map(offset, size); }
    std::unique_ptr<SharedMemory> create_memory(Count size, bool shared) override;
    std::unique_ptr<Mailbox> open_mailbox(std::string_view name) override { return node.open_mailbox(name); }
    pid_t allow_cma() override { return job.rank + 1; }
    bool read_from(pid_t owner, Aint remote, std::byte* local, Count size) override;
    bool write_to(pid_t owner, Aint remote, const std::byte* local, Count size) override;
    std::unique_ptr<Network> make_network(NetworkUser& user, ShmTransport& shm) override;
    std::unique_ptr<Link> adapt(std::unique_ptr<Link> link, int peer) override;
    [[noreturn]] void end_job(std::string_view why, bool cut_off) override;
    std::uint64_t machine() override { return 1 + (job.nodes.empty() ? 0 : job.nodes[job.rank]); }
    Cpus own_cpus() override;
    void review_placement(Nanoseconds /*time*/, Count /*waits*/, Count /*yields*/) override {}
    std::uint64_t random() override;

    Simulation& simulation;
    SimulatedNode& node;
    const int core;
    Job job;
    std::unique_ptr<Worker> worker;
    SimulatedThread* main_thread = nullptr;
    Phase phase = Phase::starting;
    Count steps = 0;
    bool died = false;
    std::vector<Rank> dead_ranks;  ///< As its launcher has told it.

    SimulatedNetwork* network = nullptr;
    Count packets_on_network = 0;
    std::deque<Wire*> blocked_wires;  ///< They have found this rank's inbox full.

    Traffic sent_in_node;
    Traffic sent_on_network;
    Traffic copied_by_cma;  ///< Its `frames` are calls.
    CoreCache cache{*this, node.cache_lines};

private:
    bool enter() override;
    void leave() override;
    void live(const Program& program);
    void spend(Nanoseconds duration) { busy_until = now() + duration; }
    void pause(Nanoseconds until);
    bool copy_by_cma(pid_t owner, std::byte* to, const std::byte* from, Count size);

    Count last_step_ = -1;
    bool has_chores_ = false;  ///< Process::worker_has_chores, while other ranks run.
};

}  // namespace chorus::simulation
