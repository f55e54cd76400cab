// The one lock that keeps threads apart inside the library.
//
// Most programs call MPI from one thread, whatever level they ask for, and should not pay for a mutex. So the lock is
// biased: one favoured thread takes it by setting a flag of its own. Any other thread takes the mutex, withdraws the
// favour and waits for that flag to clear. A thread that then has the mutex to itself for long is favoured in turn.
//
// The favoured thread sets its flag and then reads the favour; the other clears the favour and then reads the flag.
// Each needs a fence between its two steps. The other thread's membarrier(2) is a fence on both of their CPUs.
//
// While the sides are open, a thread may take the lock of just one (process/side.hpp). Whoever takes the mutex closes
// them, and waits until none is locked. Again each writes its own flag and then reads the other's. They stay closed
// until a thread wants one, so a thread is favoured only while they are.
//
// A side's lock is biased in the same way, with the same flag, towards a thread that uses it often. Closing the sides
// then takes a membarrier. That is also when a side's favour is withdrawn, if it is little used or another wants it.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

#include "process/side.hpp"

namespace chorus {

/// There is one, because each thread has one flag.
class LibraryLock {
public:
    /// Takes the lock if this is the favoured thread.
    bool try_lock_by_bias() {
        inside.store(true, std::memory_order_relaxed);
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (favoured_.load(std::memory_order_acquire) == &inside) [[likely]] {
            return true;
        }
        unlock_by_bias();
        return false;
    }
    static void unlock_by_bias() { inside.store(false, std::memory_order_release); }

    void lock_by_mutex();

    /// No thread is favoured while `others_sleep` in the library, because a favoured one does not stop to wake them.
    void unlock_by_mutex(bool others_sleep);

    bool try_side(Side& side) {
        inside.store(true, std::memory_order_relaxed);
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (!sides_open_.load(std::memory_order_acquire) ||
            favoured_on_[side.number].load(std::memory_order_relaxed) != &inside) [[unlikely]] {
            unlock_by_bias();
            return try_side_without_favour(side);
        }
        Side::held = &side;
        ++side.uses;
        return true;
    }

    /// Takes the side's lock and returns true, unless the sides are closed and may not be opened, or another thread has
    /// that one. Then it does as lock_by_mutex().
    bool lock_side(Side& side, bool (*may_open)()) { return try_side(side) || open_sides(side, may_open); }
    static void unlock_side() {
        Side* side = std::exchange(Side::held, nullptr);
        (inside.load(std::memory_order_relaxed) ? inside : side->locked).store(false, std::memory_order_release);
    }

    /// If not, whoever holds a side is being waited for.
    [[nodiscard]] bool sides_open() const { return sides_open_.load(std::memory_order_relaxed); }

    /// If so, no other thread is waiting in the library, or for the lock.
    [[nodiscard]] bool biased() const { return favoured_.load(std::memory_order_relaxed) != nullptr; }

    /// Whether another thread is waiting for the lock.
    [[nodiscard]] bool wanted() const { return contenders_.load(std::memory_order_relaxed) != 0; }

    /// For the child of a fork, whose only thread holds the lock.
    void forget_other_threads();

private:
    enum class Biasing : std::uint8_t { untried, possible, impossible };

    bool try_mutex() { return served_ == tickets_ && mutex_.try_lock(); }
    bool try_side_without_favour(Side& side);
    bool open_sides(Side& side, bool (*may_open)());
    void close_sides();
    void take_mutex_and_favour();
    void take_mutex();
    void contend();
    void withdraw_favour();
    void grant_favour();
    bool prepare_for_favours();

    [[gnu::tls_model("initial-exec")]] static inline thread_local constinit std::atomic<bool> inside = false;

    std::atomic<const std::atomic<bool>*> favoured_ = nullptr;  ///< That thread's `inside`.
    std::atomic<bool> sides_open_ = false;
    std::array<std::atomic<const std::atomic<bool>*>, 1 + most_sides> favoured_on_{};  ///< By the sides' numbers.
    std::atomic<int> contenders_ = 0;

    // A mutex alone lets a polling thread retake the lock for ever while another sleeps on it. So a thread that has
    // tried for a while takes a ticket, and while any ticket is out, only its holder tries. Tickets alone would be
    // slow: every handover would wait for a sleeper to wake.
    std::mutex mutex_;
    std::atomic<unsigned> tickets_ = 0;
    std::atomic<unsigned> served_ = 0;

    const void* last_holder_ = nullptr;
    unsigned uses_in_a_row_ = 0;
    Biasing biasing_ = Biasing::untried;
    pthread_key_t at_thread_end_{};
};

}  // namespace chorus
