// The start of a job's shared memory: what the launcher tells its ranks, and what they report back.
// The memory is an unnamed file that ranks inherit, so it needs no /dev/shm and cannot be left behind.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>

#include "base/basics.hpp"
#include "base/descriptor.hpp"

namespace chorus {

/// Changes with the layout of anything that processes share.
inline constexpr std::uint32_t protocol_version = 3;

/// What /proc calls a job's memory.
inline constexpr const char* job_memory_name = "chorus-job";

/// A cache line each, because ranks write theirs as they run.
struct alignas(cache_line) RankReport {
    /// A rank is `cut_off` if it has aborted for what is likely to be another's failure.
    enum class Phase : std::uint32_t { not_started, using_mpi, finished, aborted, cut_off };

    int app_number;          ///< Which of the launcher's programs the rank runs.
    std::atomic<pid_t> pid;  ///< The process that has taken this rank, which may be a descendant of the launched one.
    std::atomic<bool> launcher_sees_pid;  ///< False in a container with process numbers of its own.
    bool debugged;                        ///< It runs under gdb.
    bool shares_cpu;  ///< By mpiexec's choice, not the user's, it is bound to `cpu` with other ranks.
    int cpu;
    std::atomic<Phase> phase;
    std::atomic<int> abort_status;

    std::atomic<std::uint32_t> question;  ///< The latest that mpiexec has asked. They count from 1.
    std::atomic<Count> doorbell;          ///< Where in the job's memory it is, once the rank has one.
    std::atomic<Count> last_letter;       ///< Where in the job's directory it is.

    /// Zero unless a thread is stalled in a wait. Whatever the rank then does changes it, never to an earlier value.
    std::atomic<std::uint64_t> stall;

    /// What the rank has sent to the job's ranks over a network, less what it has received from them that way.
    std::atomic<Count> balance;
};

struct alignas(cache_line) JobPage {
    std::uint32_t version;
    int size;  ///< How many of the job's ranks are on this machine.
    std::uint64_t id;
    pid_t launcher;
    bool crowded;                                ///< There are more ranks than usable CPUs.
    std::atomic<std::uint32_t> inbox_slots = 0;  ///< Settled by the ranks.
    std::atomic<Count> letter_bytes = 0;         ///< How much of the directory has gone to letters.
    std::atomic<Count> allocated_bytes = 0;      ///< How much has gone to MPI_Alloc_mem.

    /// The reports follow the page, in the order of this machine's ranks.
    RankReport& report(int local_rank) { return reinterpret_cast<RankReport*>(this + 1)[local_rank]; }

    /// Where the transport's part of the memory begins: aligned for any page size.
    static Count bytes_for(int size) {
        return round_up(Count{sizeof(JobPage)} + size * Count{sizeof(RankReport)}, 64 * KiB);
    }
};

struct JobMemory {
    Descriptor file;
    JobPage* page = nullptr;  ///< Mapped for the rest of the process's life.
};

JobMemory create_job_memory(int size, bool crowded);

/// Fails if `file` is not the memory of a job that speaks our protocol.
JobMemory open_job_memory(Descriptor file);

/// An unnamed file that can grow but not shrink.
Descriptor create_shared_file(const char* name);

/// Fails where growing a shared file to `size` would kill the process.
void check_file_size_limit(Count size);

/// Grows `file` to cover the range if need be, and maps it. New memory reads as zero and costs nothing until touched.
std::byte* map_shared(int file, Count offset, Count size);

}  // namespace chorus
