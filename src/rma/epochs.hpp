// Synchronization: opening and closing the epochs in which a window may be accessed.
#pragma once

#include <atomic>

#include "rma/transfer.hpp"

namespace chorus::rma {

/// Fails unless an epoch allows access to the rank. In one that MPI_Win_start has opened, waits for its post.
void require_access(Window& window, Rank rank);

/// Fails if any epoch is open, except a fence's.
void require_no_epoch(const Window& window);

void fence(Window& window, bool opens_epoch);

void post(Window& window, const std::vector<Rank>& origins);
void start(Window& window, std::vector<Rank> targets);
void end_access(Window& window);
void wait_for_origins(Window& window);
bool test_for_origins(Window& window);

/// `claim` is unchecked, shared or exclusive. These return once the lock is held.
void lock(Window& window, Rank rank, Claim claim);
void lock_all(Window& window, Claim claim);
void unlock(Window& window, Rank rank);
void unlock_all(Window& window);

void flush_in_full(Window& window, Rank rank, Completion completion);
void flush_all(Window& window, Completion completion);

/// Orders this process's loads and stores. A program that calls this over and over is probably waiting for another
/// rank, so it also makes progress, and gives way where CPUs are short.
void sync(Window& window);

inline void memory_fence() {
#ifdef __SANITIZE_THREAD__
    process.lifecycle.users.fetch_add(0);  // ThreadSanitizer knows no fences.
#else
    std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

inline void flush(Window& window, Rank rank, Completion completion) {
    if (window.served || window.access_epoch < Epoch::lock || --window.syncs_until_poll < 0) [[unlikely]] {
        return flush_in_full(window, rank, completion);
    }
    memory_fence();
}

}  // namespace chorus::rma
