// The start of a job's shared memory: what the launcher tells its ranks, and what they report back.
// The memory is an unnamed file that ranks inherit, so it needs no /dev/shm and cannot be left behind.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>

#include "base/basics.hpp"
#include "base/clock.hpp"
#include "os/cpus.hpp"
#include "os/shared_counter.hpp"
#include "os/shared_file.hpp"
#include "runtime/checkpoint.hpp"

namespace chorus {

/// Changes with the layout of anything that processes share.
inline constexpr std::uint32_t protocol_version = 12;

/// What /proc calls a job's memory.
inline constexpr const char* job_memory_name = "chorus-job";

/// What a rank and its launcher tell each other. Each has its own cache line, because ranks write theirs as they run.
struct alignas(cache_line) RankState {
    /// A rank is `cut_off` if it has aborted for what is likely to be another's failure, or wants the job to go on
    /// without it.
    enum class Phase : std::uint32_t { not_started, using_mpi, finished, aborted, cut_off };

    int app_number;          ///< Which of the launcher's programs the rank runs.
    std::atomic<pid_t> pid;  ///< The process that has taken this rank, which may be a descendant of the launched one.
    std::atomic<bool> launcher_sees_pid;  ///< False in a container with process numbers of its own.
    std::atomic<bool> has_joined;         ///< The process has written the two above.
    std::atomic<pid_t> successor;         ///< The next MPI program of the rank's script, while it waits for its turn.
    bool debugged;                        ///< It runs under gdb.
    bool shares_cpu;  ///< By mpiexec's choice, not the user's, it is bound to `cpu` with other ranks.
    int cpu;
    std::atomic<int> better_cpu;  ///< Where it should be instead, given the ranks of other hosts with the same CPUs.
    CpuPlace place;  ///< Written before any rank of the node starts to use the memory, so all see the same.
    std::atomic<bool> needs_all_ranks;  ///< As in the world model. A rank with only sessions may not.
    std::atomic<bool> only_sessions;    ///< It is before MPI_Init, or after MPI_Finalize.
    std::atomic<Phase> phase;
    std::atomic<int> abort_status;

    RankCheckpoint checkpoint;

    std::atomic<std::uint32_t> question;  ///< Numbers mpiexec's latest request for a status, from 1.
    std::atomic<Count> doorbell;          ///< Its offset in the job's memory, once the rank has one.
    std::atomic<Count> last_report;       ///< Where in the job's directory its latest report is.

    /// Zero unless a thread is stalled in a wait. Whatever the rank then does changes it, never to an earlier value.
    std::atomic<std::uint64_t> stall;

    /// What the rank has sent to the job's ranks over a network, less what it has received from them that way.
    std::atomic<Count> balance;

    /// A rank only polls if the first of these grows and the second, a count of its other work as of its latest empty
    /// test, stays the same.
    std::atomic<std::uint32_t> empty_tests;
    std::atomic<std::uint32_t> work_done;

    std::atomic<std::uint32_t> records_wanted;  ///< A futex: mpiexec is about to end the job, and wants the profile.

    // These are for a fault-tolerant job.
    std::atomic<bool> dispensable;  ///< No rank's start depends on this one any more.
    std::atomic<int> deaths;        ///< How many ranks JobDirectory::dead_ranks() has. Its doorbell rings for each.
    std::atomic<int> dismissals;    ///< How often all live ranks have reported Topic::leaving. Likewise.
    std::atomic<int> leavings;      ///< How often this one has. After a restart, mpiexec has to be told again.
};

struct alignas(cache_line) JobPage {
    static constexpr int unsettled = -1;

    std::uint32_t version;
    int size;  ///< How many of the job's ranks are on this node.
    std::uint64_t id;
    pid_t launcher;
    bool oversubscribed;                      ///< There are more ranks than usable CPUs.
    std::uint64_t oversubscribed_kernel = 0;  ///< If so, the kernel_id().
    std::atomic<int> ranks_per_cpu = 1;       ///< Rounded up, and with those of other nodes that have the same CPUs.
    std::atomic<bool> cpus_shared_with_others = false;    ///< There are such nodes.
    std::atomic<Nanoseconds> neighbours_apart_until = 0;  ///< The first rank decides; see Rebinder.
    bool fault_tolerant = false;                          ///< The job goes on when ranks die.
    std::atomic<std::uint32_t> inbox_slots = 0;           ///< Settled by the ranks.
    std::atomic<Count> allocated_bytes = 0;               ///< Where in its file the next MPI_Alloc_mem block goes.
    std::atomic<int> side_count = unsettled;              ///< See Worker::side_count.

    /// Ranks that are scripts may run several MPI programs, one in each turn, and mpiexec clears the memory in between.
    /// The first turn is 1, and begins at once unless a debugger wants to attach first.
    SharedCounter turn{};
    std::atomic<bool> turns_are_over = false;  ///< A rank has ended.

    std::atomic<ImageStage> image_stage{};

    /// The states follow the page, by local rank.
    RankState& state(int local_rank) { return reinterpret_cast<RankState*>(this + 1)[local_rank]; }

    /// Where the transport's part of the memory begins: aligned for any page size.
    static Count bytes_for(int size) {
        return round_up(Count{sizeof(JobPage)} + size * Count{sizeof(RankState)}, 64 * KiB);
    }
};

struct JobMemory {
    Descriptor file;
    JobPage* page = nullptr;  ///< Mapped for the rest of the process's life.
};

/// For `size` ranks that may run on that many `cpus`. They may be `short_of_cpus` for another reason, such as a quota.
JobMemory create_job_memory(int size, int cpus, bool short_of_cpus);

/// Fails if `file` is not the memory of a job that speaks our protocol.
JobMemory open_job_memory(Descriptor file);

}  // namespace chorus
