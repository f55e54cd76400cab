#include "coll/collective.hpp"

#include "engine/worker.hpp"

namespace chorus {

void Collective::report_mismatch(Rank from, Count sent, Count expected) const {
    // The program knows nothing of the numbers that ranks have in a step.
    const bool renumbered = is_step_ && (*partners_)[from] != from && (*partners_)[from] < worker().job.size;
    const std::string sender = renumbered ? text("{} of the job", (*partners_)[from]) : text("{}", from);
    schedule_->record(record_error(sent > expected ? Err::truncate : Err::count,
                                   text("rank {} sends {} bytes where this rank expects {}", sender, sent, expected)));
}

void Collective::copy_between_frames(Buffer from, Buffer to) const {
    if (from == to) return;
    const InProgress in_progress(worker());
    for (; !from.empty() && !schedule_->parts().empty(); from = from.after(max_payload), to = to.after(max_payload)) {
        worker().poll_frames();
        copy(from.first(max_payload), to);
    }
    copy(from, to);
}

}  // namespace chorus
