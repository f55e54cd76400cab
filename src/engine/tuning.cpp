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
      cma_from(job.oversubscribed ? 0 : parameter("single_copy_from").number),
      cma_crowded_from(job.oversubscribed ? 16 * MiB / job.memory.page->size : INT64_MAX),
      task_switch_per_step(job.oversubscribed),
      level_by_level(parameter("coll_tree").value == "auto" ? !job.oversubscribed
                                                            : parameter("coll_tree").value == "always"),
      relay_patience(job.oversubscribed ? millisecond : 50 * microsecond),
      alltoall_stream_from(job.oversubscribed || parameter("alltoall_stream_from").origin != "default"
                               ? parameter("alltoall_stream_from").number / job.memory.page->size
                               : INT64_MAX),
      split_gather_limit(parameter("split_gather_limit").number),
      logs_connections(logs("connect")) {
    if (parameter("eager_limit").origin != "default") return;
    // Each rank may have such a message on its way before it hears that the receiver has no room for more.
    network_eager_limit = std::clamp(unexpected_limit / job.size, longest_whole_payload, longest_pushed_payload);
    eager_in_pieces_limit = 512 * KiB;
    // A CTS costs more where it has to wait for a CPU.
    const bool inbox_holds_one_from_each = (job.memory.page->size - 1) * max_payload <= Inbox::data_bytes;
    if (job.oversubscribed && inbox_holds_one_from_each) eager_limit = max_payload;
}

}  // namespace chorus
