#include "runtime/joining.hpp"

#include <unistd.h>

#include "base/raw_bytes.hpp"
#include "process/log.hpp"
#include "process/process.hpp"
#include "runtime/foreign/foreign_launcher.hpp"
#include "runtime/own_launcher.hpp"

namespace chorus {

Job start_alone() {
    Job alone{.secret = draw_random<decltype(Job::secret)>(), .memory = create_job_memory(1, 1, false)};
    alone.id = alone.memory.page->id;
    alone.state = &alone.memory.page->state(0);
    return alone;
}

/// Ours comes first, because it may have been started by another.
Joining::Joining() : own_(join_own_launcher()), manager_(own_ ? nullptr : connect_to_foreign_launcher()) {}

void Joining::await_ranks() {
    if (manager_) meet_other_ranks(*manager_);
}

Job& Joining::finish() {
    Job joined = manager_ ? join_foreign_launcher(std::move(manager_)) : own_ ? std::move(*own_) : start_alone();
    joined.state->pid = getpid();
    set_speaker(joined.rank);
    process.job = new Job(std::move(joined));
    return *process.job;
}

Job& join_job() {
    if (process.job != nullptr) return *process.job;
    Joining joining;
    joining.await_ranks();
    return joining.finish();
}

}  // namespace chorus
