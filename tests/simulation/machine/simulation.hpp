// A simulation: one job, whose ranks all run the library's own code in this process. See docs/simulator.md.
#pragma once

#include "machine/rank.hpp"
#include "machine/setup.hpp"
#include "machine/survivors.hpp"
#include "process/parameters.hpp"
#include "runtime/job_directory.hpp"

namespace chorus::simulation {

/// The command that repeats what this process is doing, but for its `--seed`.
inline std::string command_to_repeat;

/// What a test that runs many simulations is trying in the next. A failure prints it.
inline std::string failure_context;

/// Prints the seed of the latest simulation, and the command that repeats it. A signal handler may call it.
void print_how_to_repeat();

/// Only one may exist at a time.
class Simulation : Pinned {
public:
    explicit Simulation(Setup wanted);
    ~Simulation();

    /// Runs `program` on every rank to the end. Fails on a hang, or if anything is left in a worker's tables.
    void run(Program program) {
        start(std::move(program));
        finish();
    }

    // The steps of that.
    void start(Program program);
    void settle();  ///< Runs until nothing more can happen.
    void finish();

    /// Says why, and how to repeat it, and ends the process: ranks that are paused in the library cannot be unwound.
    [[noreturn]] void fail(std::string_view why) const;
    [[noreturn]] void fail_with_waiting_ranks(std::string_view why);

    [[nodiscard]] int size() const { return static_cast<int>(ranks_.size()); }
    SimulatedRank& rank(Rank rank) { return *ranks_[rank]; }
    [[nodiscard]] Count touched_shared_bytes() const;
    [[nodiscard]] Count directory_bytes() const;  ///< Of one node.

    /// Of traffic and of cache-line transfers.
    void reset_counts();
    [[nodiscard]] Count longest_path_of_cache_lines() const;

    /// While frames are held, they arrive only by Wire::hand_over().
    void hold_frames(bool hold);
    [[nodiscard]] bool holds_frames() const { return holds_frames_; }

    /// Null if `from` has sent nothing to `to` yet.
    Wire* wire(Rank from, Rank to);

    /// A hash of when each frame has arrived, and where.
    [[nodiscard]] std::uint64_t history() const { return history_; }
    void note_arrival(const Packet& packet, Rank to);

    [[nodiscard]] bool is_dead(Rank rank) const {
        return ranks_[rank]->died || (setup.faults.dead_rank == rank && losses_have_begun());
    }
    [[nodiscard]] bool loses_frames(Rank from, Rank to) const {
        return setup.faults.lost_link == std::pair(from, to) && losses_have_begun();
    }

    const Setup setup;
    Scheduler scheduler;
    Survivors survivors{*this};
    std::unordered_map<const Doorbell*, std::vector<SimulatedThread*>> sleepers;

private:
    class SimulatedLauncher;

    void set_parameters();
    void place_ranks();
    void add_address(Rank owner, std::string_view address);
    [[nodiscard]] bool losses_have_begun() const {
        return scheduler.now() >= Scheduler::beginning + setup.faults.lost_after;
    }

    std::vector<Parameter> earlier_parameters_;
    Program program_;
    std::deque<SimulatedNode> nodes_;
    std::optional<JobDirectory> directory_;  ///< The first node's. The others would be like it, so they share it.
    std::map<Rank, std::vector<std::string>> unbatched_;  ///< By the first rank of a node that is still starting.
    std::vector<std::unique_ptr<SimulatedRank>> ranks_;
    bool holds_frames_ = false;
    std::uint64_t history_ = 0;
};

}  // namespace chorus::simulation
