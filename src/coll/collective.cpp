#include "coll/collective.hpp"

#include "engine/worker.hpp"

namespace chorus {

void Collective::report_mismatch(Rank from, Count sent, Count expected) const {
    const std::string sender = name_of_sender(worker().job, from, (*partners_)[from], is_step_);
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
