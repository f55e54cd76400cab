// The process that runs this mpiexec to carry out MPI_Comm_spawn.
#pragma once

#include <optional>

#include "os/processes.hpp"
#include "runtime/job_page.hpp"

namespace chorus::launcher {

class Spawner {
public:
    /// Also names this process for is_spawned_job, and widens its CPUs from the spawner's to those of its whole job.
    explicit Spawner(pid_t pid);

    [[nodiscard]] pid_t pid() const { return pid_; }
    [[nodiscard]] int ranks_on_host() const { return ranks_on_host_; }

    /// Whether it has ended without finalizing.
    [[nodiscard]] bool has_failed() const;

private:
    pid_t pid_;
    const RankState* state_ = nullptr;
    int ranks_on_host_ = 1;
};

/// Whether the process is an mpiexec that has a Spawner.
bool is_spawned_job(const std::optional<ProcessStatus>& process);

}  // namespace chorus::launcher
