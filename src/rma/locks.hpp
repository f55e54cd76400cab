// The two locks of each rank's part of a window. Both may be in shared memory, and all zeroes is unlocked.
#pragma once

#include <sched.h>

#include <atomic>
#include <cstdint>

#include "transport/shm/inbox.hpp"

namespace chorus::rma {

/// What MPI_Win_lock takes. It is granted in the order of asking, so that polling readers cannot starve a writer.
///
/// Each count holds exclusive locks in its low half and shared ones in its high half. A carry between the halves does
/// no harm: a shared lock looks only at the low half, and an exclusive one waits until the two counts have had the very
/// same additions.
class EpochLock {
public:
    struct Ticket {
        std::uint64_t asked_before;
        LockType type;
    };

    Ticket ask(LockType type) { return {asked_.fetch_add(weight(type)), type}; }

    [[nodiscard]] bool admits(Ticket ticket) const {
        const std::uint64_t ahead = ticket.asked_before - released_.load();
        return (ticket.type == LockType::exclusive ? ahead : static_cast<std::uint32_t>(ahead)) == 0;
    }

    void release(LockType type) { released_.fetch_add(weight(type)); }

    // A waiter counts itself in and then looks at the lock; a holder releases it and then looks at these.
    std::atomic<int> watchers;    ///< They see the lock, and need their doorbells rung.
    std::atomic<int> applicants;  ///< They wait for an answer from the lock's owner, which needs to be told.

private:
    static std::uint64_t weight(LockType type) { return type == LockType::exclusive ? 1 : std::uint64_t{1} << 32; }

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
            while (lock_ != nullptr && lock_->taken_.exchange(true, std::memory_order_acquire)) lock_->wait();
        }
        ~Held() {
            if (lock_ != nullptr) lock_->taken_.store(false, std::memory_order_release);
        }

    private:
        UpdateLock* lock_;
    };

private:
    /// Its holder waits for nothing, but may have lost its CPU to us.
    [[gnu::noinline]] void wait() const {
        for (int looks = 0; taken_.load(std::memory_order_relaxed); ++looks) {
            if (looks > 1000) sched_yield();
        }
    }

    std::atomic<bool> taken_;
};

/// What a rank keeps in the arena. The second is for memory from MPI_Alloc_mem; an allocated window has its own.
struct Locks {
    EpochLock epoch;
    UpdateLock update;
};

}  // namespace chorus::rma
