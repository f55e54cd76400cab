// The one lock that keeps threads apart inside the library.
//
// Most programs call MPI from one thread, whatever level they ask for, and should not pay for a mutex. So the lock is
// biased: one favoured thread takes it by setting a flag of its own. Any other thread takes the mutex, withdraws the
// favour and waits for that flag to clear. A thread that then has the mutex to itself for long is favoured in turn.
//
// The favoured thread sets its flag and then reads the favour; the other clears the favour and then reads the flag.
// Each needs a fence between its two steps. The other thread's membarrier(2) is a fence on both of their CPUs.
#pragma once

#include <atomic>

namespace chorus {

class LibraryLock {
public:
    /// Takes the lock if this is the favoured thread.
    static bool try_lock_by_bias() {
        inside.store(true, std::memory_order_relaxed);
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (favoured.load(std::memory_order_acquire) == &inside) [[likely]] {
            return true;
        }
        unlock_by_bias();
        return false;
    }
    static void unlock_by_bias() { inside.store(false, std::memory_order_release); }

    static void lock_by_mutex();
    static void unlock_by_mutex();

    /// If so, no other thread is waiting in the library, or for the lock.
    static bool biased() { return favoured.load(std::memory_order_relaxed) != nullptr; }

    /// Whether another thread is waiting for the lock.
    static bool wanted() { return contenders.load(std::memory_order_relaxed) != 0; }

    /// For the child of a fork, whose only thread holds the lock.
    static void forget_other_threads();

    /// Runs just before the mutex is given up, which is when threads that sleep in the library may need waking. It says
    /// whether there are any: then no thread is favoured, because a favoured one would not wake them.
    static inline bool (*wake_sleepers)() = nullptr;

private:
    static void take_mutex();
    static void withdraw_favour();
    static void grant_favour();

    [[gnu::tls_model("initial-exec")]] static inline thread_local constinit std::atomic<bool> inside = false;
    static inline std::atomic<const std::atomic<bool>*> favoured = nullptr;  ///< That thread's `inside`.
    static inline std::atomic<int> contenders = 0;
};

}  // namespace chorus
