#include "coll/shm/shared_area.hpp"

#include "coll/operations.hpp"
#include "engine/worker.hpp"
#include "process/log.hpp"

namespace chorus {

SharedArea::~SharedArea() {
    if (small_ == nullptr || header().departures.fetch_add(1) + 1 < size_) return;
    Arena& arena = group_.worker.shm.arena();
    if (header().large_cells != 0) arena.release(header().large_cells, large_bytes());
    arena.release(small_ - arena.address(0), small_bytes());
}

Task SharedArea::prepare(Collective coll, Sequencer::Number number, Count bytes) {
    co_await sequencer_.wait(coll.schedule(), number);
    Arena& arena = group_.worker.shm.arena();
    for (Rank rank = static_cast<Rank>(doorbells_.size()); rank < size_; ++rank)
        doorbells_.push_back(&group_.worker.shm.doorbell(group_[rank]));
    while (!refused_ && !has_cells(bytes)) {
        const bool first = small_ == nullptr;
        Arena::Offset block = rank_ == 0 ? arena.allocate(first ? small_bytes() : large_bytes()) : 0;
        if (rank_ == 0 && !first) header().large_cells = block;
        co_await coll::bcast_binomial(coll, bytes_of(block), 0);
        co_await coll.wait();
        refused_ = block == 0;
        if (refused_ && rank_ == 0 && logs("coll"))
            say(text("coll: the shared memory for collectives is used up, so {} uses messages", coll.comm().label()));
        if (!refused_) (first ? small_ : large_) = arena.address(block);
    }
}

void SharedArea::after_release() const {
    if (!counts_in()) __builtin_prefetch(&head(round_ + 1, rank_), 1);
    Platform& platform = group_.worker.platform;
    for (Doorbell* doorbell : doorbells_) doorbell->ring(platform);
}

}  // namespace chorus
