// Who this process is, and its line to the launcher.
#pragma once

#include <array>
#include <compare>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/job_page.hpp"

namespace chorus {

enum class Topic : std::uint8_t;

/// Names a process among all jobs.
struct ProcessId {
    std::uint64_t job;
    std::int64_t rank;
    auto operator<=>(const ProcessId&) const = default;
    auto fields() { return std::tie(job, rank); }
};

inline std::uint64_t fingerprint_of(ProcessId identity) { return mix(identity.job, identity.rank); }

/// Whatever started this process.
class Launcher : Pinned {
public:
    virtual ~Launcher() = default;

    /// All ranks call this once, if the job needs a network. Says whether all have, for which only other launchers
    /// wait.
    virtual bool publish(std::string_view address) = 0;

    // These follow publish(), on any thread.

    /// Returns once all ranks have published their addresses.
    virtual void await_all() {}

    /// Says that this rank goes on without the rest. Its doorbell then rings when more addresses have come.
    virtual void go_ahead() {}
    virtual bool has_address(Rank /*rank*/) { return true; }
    virtual bool has_all_addresses() { return true; }

    /// Waits until it has come.
    virtual std::string address_of(Rank rank) = 0;

    /// If so, the ranks publish again after each; see runtime/checkpoint.hpp.
    [[nodiscard]] virtual bool takes_checkpoints() const { return false; }

    /// See report_to_launcher().
    virtual bool report(Topic /*topic*/, std::string_view /*bytes*/) { return false; }

    /// As JobDirectory::dead_ranks(). RankState::deaths says how many of them are valid.
    virtual std::span<const Rank> dead_ranks() { return {}; }

    // For a launcher that does not read the ranks' states. After either, it is told nothing more.
    virtual void leave() {}
    virtual void abort(int /*status*/) {}
};

struct Job {
    std::uint64_t id = 0;
    Rank rank = 0;
    int size = 1;
    int app_number = 0;
    std::array<std::uint64_t, 2> secret{};  ///< Random, and known only to the job's ranks.

    JobMemory memory;                  ///< Shared by the job's ranks on this node, in the order of their ranks.
    std::span<const Rank> nodes;       ///< By rank: the lowest rank that shares its JobMemory. Empty if all do.
    std::span<const int> local_ranks;  ///< By rank, if there are `nodes`: its place among the ranks of its own.
    int round = 0;                     ///< If each rank is on the node of its remainder by this: the number of nodes.
    bool oversubscribed = false;       ///< This node has more of the job's ranks than usable CPUs.
    bool fault_tolerant = false;       ///< It goes on when ranks die, and its launcher tells the others.
    RankState* state = nullptr;        ///< This rank's, which the launcher reads.
    bool forked = false;               ///< This process is only a rank's child.
    std::unique_ptr<Launcher> launcher;
    bool left_launcher = false;  ///< The launcher has been told that this process will exit.

    [[nodiscard]] ProcessId identity() const { return {id, rank}; }
};

/// Takes this process's place in the job that launched it, or makes a job of one. Only the first call does anything.
/// Sets `process.job`, and needs the library lock.
Job& join_job();

/// Tells the launcher whether exiting now would strand the other ranks.
void report_phase(RankState::Phase phase);

/// If MPI is not in use, tells the launcher for good that this process may exit. Exiting normally does the same.
void leave_launcher();

/// For the child of a fork: it is not the rank, so nothing that it does is reported.
void leave_job_to_parent();

/// Ends the whole job with `status`, after saying `why`. A signal handler may call it.
/// `name_caller` adds the place in the program of the MPI call that this thread is in.
[[noreturn]] void abort_job(int status, std::string_view why, RankState::Phase phase = RankState::Phase::aborted,
                            bool name_caller = false);

}  // namespace chorus
