#include "coll/board.hpp"

#include "base/log.hpp"
#include "coll/operations.hpp"
#include "engine/progress.hpp"

namespace chorus {

Board::~Board() {
    if (small_ == nullptr || header().departures.fetch_add(1) + 1 < size_) return;
    Arena& arena = shared_memory().arena();
    if (large_ != nullptr) arena.release(large_ - arena.address(0), large_bytes());
    arena.release(small_ - arena.address(0), small_bytes());
}

Task Board::prepare(Collective coll, std::uint64_t turn, Count bytes) {
    co_await turns_.wait(coll.schedule(), turn);
    Arena& arena = shared_memory().arena();
    while (!refused_ && !has_cells(bytes)) {
        const bool first = small_ == nullptr;
        Arena::Offset block = rank_ == 0 ? arena.allocate(first ? small_bytes() : large_bytes()) : 0;
        co_await coll::bcast_binomial(coll, bytes_of(block), 0);
        co_await coll.wait();
        refused_ = block == 0;
        if (refused_ && rank_ == 0 && logs("coll"))
            say(text("coll: the shared memory for collectives is used up, so {} uses messages", coll.comm().label()));
        if (!refused_) (first ? small_ : large_) = arena.address(block);
    }
}

void Board::after_release() const {
    if (!counts_in()) __builtin_prefetch(&head(round_ + 1, rank_), 1);
    const ShmTransport& transport = shared_memory();
    for (const PeerId member : group_.members) transport.doorbell(member).ring();
}

}  // namespace chorus
