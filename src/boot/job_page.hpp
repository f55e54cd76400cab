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
inline constexpr std::uint32_t protocol_version = 1;

/// What /proc calls a job's memory.
inline constexpr const char* job_memory_name = "chorus-job";

struct RankReport {
    enum class Phase : std::uint32_t { not_started, using_mpi, finished, aborted };

    int app_number;          ///< Which of the launcher's programs the rank runs.
    std::atomic<pid_t> pid;  ///< The process that has taken this rank, which may be a descendant of the launched one.
    std::atomic<bool> launcher_sees_pid;  ///< False in a container with process numbers of its own.
    std::atomic<Phase> phase;
    std::atomic<int> abort_status;
};

struct JobPage {
    std::uint32_t version;
    int size;  ///< How many of the job's ranks are on this machine.
    std::uint64_t id;
    pid_t launcher;
    bool crowded;                                ///< There are more ranks than usable CPUs.
    std::atomic<std::uint32_t> inbox_slots = 0;  ///< Settled by the ranks.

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
