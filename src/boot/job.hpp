// Who this process is, and its line to the launcher.
#pragma once

#include <array>
#include <compare>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "boot/job_page.hpp"

namespace chorus {

/// Names a process among all jobs.
struct ProcessId {
    std::uint64_t job;
    std::int64_t rank;
    auto operator<=>(const ProcessId&) const = default;
};

inline std::uint64_t fingerprint_of(ProcessId identity) { return mix(identity.job, identity.rank); }

/// Whatever started this process.
class Launcher : Pinned {
public:
    virtual ~Launcher() = default;

    /// Every rank's `card`, by rank. All ranks call this once, and only if the job needs a network.
    virtual std::vector<std::string> exchange(std::string_view card) = 0;

    // For a launcher that does not read the ranks' reports. After either, it is told nothing more.
    virtual void leave() {}
    virtual void abort(int /*status*/) {}
};

struct Job {
    std::uint64_t id = 0;
    Rank rank = 0;
    int size = 1;
    int app_number = 0;
    std::array<std::uint64_t, 2> secret{};  ///< Random, and known only to the job's ranks.

    JobMemory memory;                     ///< Shared by the job's ranks on this machine, in the order of their ranks.
    std::vector<std::uint64_t> machines;  ///< By rank: equal for ranks that share a JobMemory. Empty if all do.
    bool crowded = false;                 ///< This machine has more of the job's ranks than usable CPUs.

    std::unique_ptr<Launcher> launcher;
};

/// Takes this process's place in the job that launched it, or makes a job of one. Only the first call does anything.
const Job& job();

/// Null until then.
inline RankReport* own_report = nullptr;

/// Tells the launcher whether exiting now would strand the other ranks.
void report_phase(RankReport::Phase phase);

/// If MPI is not in use, tells the launcher for good that this process may exit. Exiting normally does the same.
void leave_launcher();

/// For the child of a fork: it is not the rank, so nothing that it does is reported.
void leave_job_to_parent();
bool in_forked_child();

/// Ends the whole job with `status`, after saying `why`. A signal handler may call it.
[[noreturn]] void abort_job(int status, std::string_view why, RankReport::Phase phase = RankReport::Phase::aborted);

}  // namespace chorus
