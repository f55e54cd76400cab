// The two locks of each rank's part of a window. Both may be in shared memory, and all zeroes is unlocked.
#pragma once

#include <sched.h>

#include <atomic>
#include <cstdint>

#include "os/processes.hpp"
#include "process/process.hpp"
#include "transport/shm/inbox.hpp"

namespace chorus::rma {

/// What MPI_Win_lock takes. It is granted in the order of asking, so that polling readers cannot starve a writer.
///
/// Each count holds exclusive locks in its low half and shared ones in its high half. A carry between the halves does
/// no harm: a shared lock looks only at the low half, and an exclusive one waits until the two counts have had the very
/// same additions.
///
/// MPI_Win_lock_all locks ranks on other nodes only as it comes to use them, in any order. In the queue, two such calls
/// could each be behind a writer that waits for the other. So these readers are *unqueued*: they need only that no
/// writer is inside. They count themselves in even while one is, and the next writer waits for them too.
class EpochLock {
public:
    struct Ticket {
        std::uint64_t asked_before;
        LockType type;
    };

    Ticket ask(LockType type) { return {asked_.fetch_add(weight(type)), type}; }

    [[nodiscard]] bool admits(Ticket ticket) const {
        const std::uint64_t ahead = ticket.asked_before - released_.load();
        return ticket.type == LockType::exclusive ? ahead == 0 && inside_ == 0 : static_cast<std::uint32_t>(ahead) == 0;
    }

    /// Says whether the lock is now held.
    bool enter(Ticket ticket) {
        int nobody = 0;
        return admits(ticket) && (ticket.type == LockType::shared || inside_.compare_exchange_strong(nobody, writer));
    }

    void release(LockType type) {
        if (type == LockType::exclusive) inside_ -= writer;
        released_.fetch_add(weight(type));
    }

    /// Whether one holds the lock or waits for it.
    [[nodiscard]] bool has_writer() const { return static_cast<std::uint32_t>(asked_ - released_) != 0; }

    /// It changes when a writer leaves.
    [[nodiscard]] std::uint32_t writers_served() const { return static_cast<std::uint32_t>(released_); }

    /// The reader holds the lock as soon as it admits_unqueued().
    void join_unqueued() { ++inside_; }
    [[nodiscard]] bool admits_unqueued() const { return inside_ < writer; }
    void release_unqueued() { --inside_; }

    // A waiter counts itself in and then looks at the lock; a holder releases it and then looks at these.
    std::atomic<int> watchers;    ///< They see the lock, and need their doorbells rung.
    std::atomic<int> applicants;  ///< They wait for an answer from the lock's owner, which needs to be told.

private:
    static std::uint64_t weight(LockType type) { return type == LockType::exclusive ? 1 : std::uint64_t{1} << 32; }

    static constexpr int writer = 1 << 30;

    std::atomic<int> inside_;  ///< The unqueued readers, and `writer` if one holds it.
    std::atomic<std::uint64_t> asked_;
    std::atomic<std::uint64_t> released_;
};

/// Makes updates atomic where several processes can reach the memory. It is held for one short piece at a time, during
/// which vector instructions do far more than an atomic instruction for each element would.
class alignas(contention_distance) UpdateLock {
public:
    /// Null needs no locking.
    class Held : Pinned {
    public:
        explicit Held(UpdateLock* lock) : lock_(lock) {
            if (lock_ != nullptr && !lock_->take_from(0)) lock_->wait_and_take();
        }
        ~Held() {
            if (lock_ != nullptr) lock_->holder_.store(0, std::memory_order_release);
        }

    private:
        UpdateLock* lock_;
    };

private:
    bool take_from(pid_t holder) {
        return holder_.compare_exchange_strong(holder, process.lock_holder, std::memory_order_acquire);
    }

    /// Its holder waits for nothing, but may have lost its CPU to us, or died.
    [[gnu::noinline]] void wait_and_take() {
        for (Count looks = 1;; ++looks) {
            const pid_t holder = holder_.load(std::memory_order_relaxed);
            const bool may_have_died = looks % 1024 == 0 && holder > 0 && process.lock_holder > 0;
            if ((holder == 0 || (may_have_died && !is_running(holder))) && take_from(holder)) return;
            if (looks > 1000) sched_yield();
        }
    }

    std::atomic<pid_t> holder_;  ///< See Process::lock_holder.
};

/// What a rank keeps in the arena. The second is for memory from MPI_Alloc_mem; an allocated window has its own.
struct Locks {
    EpochLock epoch;
    UpdateLock update;
};

}  // namespace chorus::rma
