#include "launcher/processes/spawner.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <memory>

#include "base/error.hpp"
#include "launcher/processes/keeper.hpp"
#include "os/cpus.hpp"

namespace chorus::launcher {
namespace {

constexpr const char* process_name = "mpiexec-spawned";

/// That of its own job, and of any that it is connected to.
std::vector<Descriptor> job_memories_of(pid_t pid) {
    std::vector<Descriptor> memories;
    for (const auto& [number, name] : open_files_of(pid)) {
        if (name != text("/memfd:{} (deleted)", job_memory_name)) continue;
        if (Descriptor file{open(text("/proc/{}/fd/{}", pid, number).c_str(), O_RDWR | O_CLOEXEC)})
            memories.push_back(std::move(file));
    }
    return memories;
}

}  // namespace

Spawner::Spawner(pid_t pid) : pid_(pid) {
    prctl(PR_SET_NAME, process_name);
    for (Descriptor& file : job_memories_of(pid)) {
        JobPage& page = *open_job_memory(std::move(file)).page;
        for (int local_rank = 0; local_rank < page.size; ++local_rank) {
            if (page.state(local_rank).pid != pid) continue;
            state_ = &page.state(local_rank);
            ranks_on_host_ = page.size;
            if (state_->launcher_sees_pid) run_on(allowed_cpus(page.launcher));
            return;
        }
    }
}

bool Spawner::has_failed() const {
    if (is_running(pid_)) return false;
    // The state passes to the next program of the rank's script only if this one has finished.
    return state_ == nullptr || (state_->phase != RankState::Phase::finished && state_->pid == pid_);
}

bool is_spawned_job(const std::optional<ProcessStatus>& process) { return process && process->name == process_name; }

}  // namespace chorus::launcher
