#include "coll/collective.hpp"

#include "engine/worker.hpp"

namespace chorus {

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
