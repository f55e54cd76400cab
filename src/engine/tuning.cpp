#include "engine/tuning.hpp"

#include "process/log.hpp"
#include "process/parameters.hpp"
#include "transport/shm/inbox.hpp"

namespace chorus {

Tuning::Tuning(const Job& job)
    : spin_time(job.oversubscribed ? 0 : parameter("spin_time").number),
      yield_time(parameter("yield_time").number),
      turns_time(job.oversubscribed && parameter("yield_time").origin == "default" ? 400 * microsecond : yield_time),
      brief_polls(spin_time > 0 ? 16 : 0),
      tests_per_yield(spin_time > 0 ? 1024 : 2),
      stream_head_start(spin_time > 0 ? 2 * microsecond : 0),
      eager_limit(parameter("eager_limit").number),
      network_eager_limit(eager_limit),
      unexpected_limit(parameter("unexpected_limit").number),
      prefix_up_to(job.oversubscribed ? 0 : 256 * KiB),
      cma_from(job.oversubscribed ? 0 : parameter("single_copy_from").number),
      cma_crowded_from(job.oversubscribed ? 16 * MiB / job.memory.page->size : INT64_MAX),
      task_switch_per_step(job.oversubscribed),
      level_by_level(parameter("coll_tree").value == "auto" ? !job.oversubscribed
                                                            : parameter("coll_tree").value == "always"),
      relay_patience(job.oversubscribed ? millisecond : 50 * microsecond),
      logs_connections(logs("connect")) {
    if (parameter("eager_limit").origin != "default") return;
    // A CTS costs more where it crosses a network, or has to wait for a CPU.
    network_eager_limit = longest_whole_payload;
    const bool inbox_holds_one_from_each = (job.memory.page->size - 1) * max_payload <= Inbox::data_bytes;
    if (job.oversubscribed && inbox_holds_one_from_each) eager_limit = max_payload;
}

}  // namespace chorus
