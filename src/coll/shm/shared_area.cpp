// How a shared area gets its memory, and gives it back.
#include "coll/shm/shared_area.hpp"

#include "coll/operations.hpp"
#include "engine/worker.hpp"
#include "process/log.hpp"

namespace chorus {
namespace {

void log_shortage(const Collective& coll) {
    if (coll.rank() == 0 && logs("coll"))
        say(text("coll: the shared memory for collectives is used up, so {} uses messages", coll.comm().label()));
}

}  // namespace

SharedArea::~SharedArea() {
    if (small_ == nullptr || header().departures.fetch_add(1) + 1 < size_) return;
    Arena& arena = group_.worker.shm.arena();
    for (const Arena::Lease lease : header().leases) {
        if (lease.block != 0) arena.end_lease(lease, large_bytes());
    }
    arena.release(small_ - arena.address(0), small_bytes());
}

Task SharedArea::prepare(Collective coll, Sequencer::Number number, Count bytes) {
    co_await sequencer_.wait(coll.schedule(), number);
    if (small_ == nullptr && !refused_) co_await take_small_cells(coll);
    if (small_ != nullptr && !has_cells(bytes)) co_await take_large_cells(coll, bytes);
}

void SharedArea::find_own_teams() {
    const Locality& locality = group_.locality();
    const auto is_own = [&](const Ranks& team) { return std::ranges::count(team, rank_) > 0; };
    for (const Ranks& team : locality.tree) {
        if (is_own(team)) teams_.push_back(&team);
    }
    own_domain_ = &*std::ranges::find_if(locality.by_domain, is_own);
}

Task SharedArea::take_small_cells(Collective coll) {
    ShmTransport& shm = group_.worker.shm;
    find_own_teams();
    for (Rank rank = 0; rank < size_; ++rank) doorbells_.push_back(&shm.doorbell(group_[rank]));
    Arena::Offset block = rank_ == 0 ? shm.arena().allocate(small_bytes()) : 0;
    // On a second channel, because a rank whose count is wrong may be sending its data on the first.
    co_await coll::bcast_binomial(coll.local(), bytes_of(block), 0);
    co_await coll.wait();
    refused_ = block == 0;
    if (refused_) co_return log_shortage(coll);
    small_ = shm.arena().address(block);
    seats_.resize(size_);
    for (Seat* next = reinterpret_cast<Seat*>(&header() + 1); const Rank rank : group_.locality().order)
        seats_[rank] = next++;
    if (meeting != Meeting::tree) co_return;
    // A page goes to the NUMA domain of the first rank to touch it, which must not be one that only watches a flag.
    for (SmallCell& own : seat(rank_).own) own.round.store(0);
    co_await coll::barrier_dissemination(coll.local());
}

Task SharedArea::take_large_cells(Collective coll, Count bytes) {
    Arena& arena = group_.worker.shm.arena();
    Arena::Lease& lease = header().leases[leases_asked_ % 2];
    if (rank_ == 0) lease = arena.lease(large_bytes());
    co_await barrier(coll, bytes);
    if (const Count at_rank_0 = head(round_, 0).note; at_rank_0 <= small_cell) {
        end_use();
        fail(Err::count, "rank 0 has only {} bytes for this collective, and this rank has more", at_rank_0);
    }
    ++leases_asked_;
    if (lease.block == 0) co_return log_shortage(coll);
    large_ = arena.address(lease.block);
    on_loan_ = !lease.kept;
}

/// The last rank to finish gives the block back. Rank 0 may by then have written the next lease, but not the one after
/// that, because all ranks meet for each.
void SharedArea::return_loan() {
    on_loan_ = false;
    large_ = nullptr;
    Arena::Lease& lease = header().leases[(leases_asked_ - 1) % 2];
    if (header().loans_ended.fetch_add(1) + 1 == ++loans_ * size_)
        group_.worker.shm.arena().end_lease(std::exchange(lease, {}), large_bytes());
}

}  // namespace chorus
