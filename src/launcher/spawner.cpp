#include "launcher/spawner.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <memory>

#include "base/cpus.hpp"
#include "base/error.hpp"
#include "launcher/keeper.hpp"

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
        for (int place = 0; place < page.size; ++place) {
            if (page.report(place).pid != pid) continue;
            report_ = &page.report(place);
            ranks_on_host_ = page.size;
            if (report_->launcher_sees_pid) run_on(allowed_cpus(page.launcher));
            return;
        }
    }
}

bool Spawner::has_failed() const {
    return !is_running(pid_) && (report_ == nullptr || report_->phase != RankReport::Phase::finished);
}

bool is_spawned_job(const std::optional<ProcessStatus>& process) { return process && process->name == process_name; }

}  // namespace chorus::launcher
