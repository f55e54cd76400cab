#include "rma/epochs.hpp"

#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "rma/target.hpp"

namespace chorus::rma {
namespace {

const char* opener_of(Epoch epoch) {
    return epoch == Epoch::start ? "MPI_Win_start" : epoch == Epoch::lock ? "MPI_Win_lock" : "MPI_Win_lock_all";
}

/// A fence opens an epoch only if accesses follow, so any other kind may take its place.
void require_no_access_epoch(const Window& window) {
    if (window.access_epoch <= Epoch::fence) return;
    fail(Err::rma_sync, "{} is still in the epoch that {} opened", window.label(), opener_of(window.access_epoch));
}

void require_epoch(const Window& window, Epoch epoch) {
    if (window.access_epoch != epoch)
        fail(Err::rma_sync, "{} is not in an epoch that {} opened", window.label(), opener_of(epoch));
}

void require_passive_epoch(const Window& window) {
    if (window.access_epoch < Epoch::lock)
        fail(Err::rma_sync, "{} is not in an epoch that MPI_Win_lock or MPI_Win_lock_all opened", window.label());
}

void require_exposure(const Window& window) {
    if (!window.exposed) fail(Err::rma_sync, "{} is not in an epoch that MPI_Win_post opened", window.label());
}

void require_no_exposure(const Window& window) {
    if (window.exposed) fail(Err::rma_sync, "{} is still in the epoch that MPI_Win_post opened", window.label());
}

void await_post(Window& window, Rank rank) {
    Target& target = window.target(rank);
    wait_until(
        window.worker, [&] { return target.posts > 0 || window.broken(); },
        [&](Needs& needs) { needs.add("MPI_Win_post", std::array{(*window.comm->group)[rank]}); });
    if (!window.broken()) target.claim = Claim::started;
}

bool exposure_is_over(const Window& window) { return window.completions_due == 0 || window.broken(); }

void end_exposure(Window& window) {
    window.exposed = false;
    if (window.completions_due != 0) window.comm->require_intact();
}

LockType type_of(Claim claim) { return claim == Claim::exclusive ? LockType::exclusive : LockType::shared; }

Action request_for(Claim claim) {
    if (claim == Claim::unqueued) return Action::lock_unqueued;
    return claim == Claim::exclusive ? Action::lock_exclusive : Action::lock_shared;
}

void ask_for_lock(Window& window, Rank rank, Claim claim) {
    await(window, *Transfer::issue(window, {request_for(claim), rank, {}, {}, {}, {}, true}));
    window.target(rank).unconfirmed = false;  // The answer came after the last unlock had been served.
}

void take_lock(const Window& window, EpochLock& lock, LockType type) {
    const EpochLock::Ticket ticket = lock.ask(type);
    while (!lock.enter(ticket)) {
        ++lock.watchers;
        wait_until(window.worker, [&] { return lock.admits(ticket) || window.broken(); }, "the lock of a window");
        --lock.watchers;
        window.comm->require_intact();
    }
}

void acquire(Window& window, Rank rank, Claim claim) {
    Target& target = window.target(rank);
    window.comm->require_intact();
    target.claim = Claim::awaiting_lock;
    try {
        if (claim != Claim::unchecked)
            target.epoch_lock != nullptr ? take_lock(window, *target.epoch_lock, type_of(claim))
                                         : ask_for_lock(window, rank, claim);
    } catch (...) {
        target.claim = Claim::none;
        throw;
    }
    target.claim = claim;
}

void release(Window& window, Rank rank) {
    Target& target = window.target(rank);
    const Claim claim = target.claim;
    // In a broken window, the next holder would take an epoch that was cut short for a whole one.
    const bool locked = claim >= Claim::shared && !window.broken();
    // The claim stands until the frame has gone, so that a call that fails here can be repeated.
    if (locked && target.epoch_lock == nullptr) Transfer::issue(window, {unlock_for(request_for(claim)), rank});
    target.claim = Claim::none;
    if (!locked || target.epoch_lock == nullptr) return;
    target.epoch_lock->release(type_of(claim));
    ring_watchers(window, *target.epoch_lock);
    if (target.epoch_lock->applicants == 0) return;
    if (rank == window.comm->rank()) return review_applicants(window);
    Transfer::issue(window, {Action::review, rank});
}

void release_all(Window& window) {
    for (; !window.claimed.empty(); window.claimed.pop_back()) release(window, window.claimed.back());
    window.access_epoch = Epoch::none;
}

/// For a program that polls a window.
[[gnu::noinline]] void let_others_on(Worker& worker) {
    const Callbacks::HoldBack completions(worker.callbacks);
    test(worker, [] { return false; });
}

}  // namespace

void require_access(Window& window, Rank rank) {
    const Callbacks::HoldBack completions(window.worker.callbacks);
    Target& target = window.target(rank);
    if (target.claim == Claim::awaiting_post) {
        await_post(window, rank);
        return window.comm->require_intact();
    }
    // Another thread may be the first to use it.
    wait_until(window.worker, [&] { return target.claim != Claim::awaiting_lock; }, "the lock of a window");
    if (target.claim != Claim::none || window.access_epoch == Epoch::fence) return;
    if (window.access_epoch == Epoch::lock_all) {
        window.claimed.push_back(rank);
        return acquire(window, rank, window.claim_on_all == Claim::shared ? Claim::unqueued : Claim::unchecked);
    }
    if (window.access_epoch != Epoch::none) {
        fail(Err::rma_sync, "target_rank is {}, which is not in the epoch that {} opened on {}", rank,
             opener_of(window.access_epoch), window.label());
    }
    fail(Err::rma_sync,
         "{} is in no epoch; open one with MPI_Win_fence, MPI_Win_start, MPI_Win_lock or MPI_Win_lock_all",
         window.label());
}

void require_no_epoch(const Window& window) {
    if (window.broken()) return;
    require_no_access_epoch(window);
    require_no_exposure(window);
}

void fence(Window& window, bool opens_epoch) {
    require_no_epoch(window);
    complete_all(window, Completion::remote);
    window.tally ? window.tally->settle(*window.comm) : run_blocking(*window.comm, coll::barrier, {});
    window.access_epoch = opens_epoch ? Epoch::fence : Epoch::none;
    report_failure(window);
}

void post(Window& window, const std::vector<Rank>& origins) {
    require_no_exposure(window);
    window.exposed = true;
    window.completions_due += static_cast<int>(origins.size());
    for (const Rank origin : origins)
        window.comm->endpoint_at(origin).send(window_frame(WindowFrame::posted, window.context(), window.comm->rank()));
}

void start(Window& window, std::vector<Rank> targets) {
    require_no_access_epoch(window);
    window.access_epoch = Epoch::start;
    window.claimed = std::move(targets);
    for (const Rank rank : window.claimed) window.target(rank).claim = Claim::awaiting_post;
}

void end_access(Window& window) {
    require_epoch(window, Epoch::start);
    // A target serves frames in order, so there is nothing to confirm, unless it may refuse some.
    complete_all(window, window.flavor == WindowFlavor::dynamic ? Completion::remote : Completion::local);
    // Those that have posted come first, so that none is kept waiting for another.
    std::ranges::partition(window.claimed, [&](Rank rank) { return window.target(rank).posts > 0; });
    for (const Rank rank : window.claimed) {
        Target& target = window.target(rank);
        await_post(window, rank);
        --target.posts;
        target.claim = Claim::none;
        if (window.broken()) continue;
        window.comm->endpoint_at(rank).send(window_frame(WindowFrame::completed, window.context()));
    }
    window.access_epoch = Epoch::none;
    report_failure(window);
}

void wait_for_origins(Window& window) {
    require_exposure(window);
    wait_until(window.worker, [&] { return exposure_is_over(window); }, "MPI_Win_complete");
    end_exposure(window);
}

bool test_for_origins(Window& window) {
    require_exposure(window);
    if (test(window.worker, [&] { return exposure_is_over(window); }, "MPI_Win_complete")) end_exposure(window);
    return !window.exposed;
}

void lock(Window& window, Rank rank, Claim claim) {
    if (window.access_epoch != Epoch::lock) require_no_access_epoch(window);
    if (window.target(rank).claim != Claim::none)
        fail(Err::rma_sync, "this process has locked rank {} of {} already", rank, window.label());
    window.access_epoch = Epoch::lock;
    ++window.locks_held;
    try {
        acquire(window, rank, claim);
    } catch (...) {
        if (--window.locks_held == 0) window.access_epoch = Epoch::none;
        throw;
    }
}

void unlock(Window& window, Rank rank) {
    if (window.access_epoch != Epoch::lock || window.target(rank).claim == Claim::none)
        fail(Err::rma_sync, "this process has not locked rank {} of {} with MPI_Win_lock", rank, window.label());
    complete(window, rank, Completion::remote);
    release(window, rank);
    if (--window.locks_held == 0) window.access_epoch = Epoch::none;
    sync(window);
    report_failure(window);
}

void lock_all(Window& window, Claim claim) {
    require_no_access_epoch(window);
    window.access_epoch = Epoch::lock_all;
    window.claim_on_all = claim;
    window.claimed.clear();
    try {
        // The program may load from these at once; require_access() sees to the rest. They are locked one after
        // another: in any other order, two of these calls could each be behind a writer that waits for the other.
        for (const Rank rank : window.sharers) {
            window.claimed.push_back(rank);
            acquire(window, rank, claim);
        }
    } catch (...) {
        release_all(window);
        throw;
    }
}

void unlock_all(Window& window) {
    require_epoch(window, Epoch::lock_all);
    complete_all(window, Completion::remote);
    release_all(window);
    sync(window);
    report_failure(window);
}

[[gnu::flatten]] void flush_in_full(Window& window, Rank rank, Completion completion) {
    require_passive_epoch(window);
    if (window.target(rank).listed_as_busy) complete(window, rank, completion);
    sync(window);
    report_failure(window);
}

void flush_all(Window& window, Completion completion) {
    require_passive_epoch(window);
    complete_all(window, completion);
    sync(window);
    report_failure(window);
}

void sync(Window& window) {
    if (--window.syncs_until_poll < 0) {
        window.syncs_until_poll = 64;
        let_others_on(window.worker);
    } else if (window.served) {
        const Callbacks::HoldBack completions(window.worker.callbacks);
        window.worker.progress();
    }
    memory_fence();
}

}  // namespace chorus::rma
