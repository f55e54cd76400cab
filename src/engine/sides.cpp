// Making side workers, and deciding when threads may use them without the library lock.
#include <sys/resource.h>
#include <unistd.h>

#include "engine/worker.hpp"
#include "gpu/driver.hpp"
#include "process/parameters.hpp"

namespace chorus {
namespace {

int sides_wanted(const Job& job) {
    // The checker's notes have to keep their order with the messages, and a dead rank's slots are mended in one inbox.
    if (process.checking || job.fault_tolerant) return 0;
    rlimit file_size{};
    getrlimit(RLIMIT_FSIZE, &file_size);
    if (file_size.rlim_cur < static_cast<rlim_t>(job.memory.page->allocated_bytes))
        return 0;  // Their inboxes lie below.
    const Parameter& most = parameter("side_workers");
    if (most.origin != "default") return static_cast<int>(most.number);
    // The calling thread's affinity would not tell, because OpenMP may have bound it to one of the rank's CPUs.
    const Count cpus = sysconf(_SC_NPROCESSORS_ONLN) / job.memory.page->size;
    const bool threads_can_overlap = process.lifecycle.any_thread_may_call && cpus > 1 && !job.oversubscribed;
    return threads_can_overlap ? static_cast<int>(std::min(cpus, most.number)) : 0;
}

}  // namespace

/// The first rank to ask decides, in case their thread levels differ. Side workers are right at any level.
int Worker::side_count() {
    if (job.forked) return 0;
    std::atomic<int>& agreed = job.memory.page->side_count;
    if (int seen = agreed; seen == JobPage::unsettled) agreed.compare_exchange_strong(seen, sides_wanted(job));
    return agreed;
}

Worker& Worker::side_worker(int number) {
    if (const Side* made = process.sides.at(number)) return made->worker;
    Worker& worker = *side_workers_.emplace_back(std::make_unique<Worker>(*this, number));
    with_sides_.push_back(&worker);
    process.sides.at(number) = sides_.emplace_back(std::make_unique<Side>(worker, number)).get();
    return worker;
}

/// Each of these changes only under the library lock, which closes the sides.
bool Worker::may_open_sides() const {
    const bool has_to_be_told = sleepers.any() || event_descriptor_armed_ || observers.events != nullptr;
    const bool has_work = endpoints.has_backlog() || !tasks.empty() || !callbacks.empty();
    return !has_to_be_told && !has_work && !failures.any() && !gpu::may_be_present();
}

}  // namespace chorus
