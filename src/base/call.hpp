// The MPI call that a thread is in, and the one lock that keeps threads apart.
#pragma once

#include <atomic>

#include "base/basics.hpp"

namespace chorus {

/// Marks a thread as inside the library. The outermost call holds the library lock, so callbacks may call MPI again.
/// The lock is left alone until locking is switched on, except by calls that MPI allows from any thread at any time.
class Call : Pinned {
public:
    Call(const char* name, bool always_lock) : name_(name), outer_(innermost) {
        innermost = this;
        if (always_lock || locking()) [[unlikely]] {
            hold_lock();
        }
    }

    ~Call() {
        innermost = outer_;
        if (holds_lock_) [[unlikely]] {
            unlock();
        }
    }

    [[nodiscard]] const char* name() const { return name_; }
    static Call* current() { return innermost; }

    static bool locking() { return locking_on.load(std::memory_order_relaxed); }

    /// From now on every call takes the lock, including the one in progress.
    static void start_locking();

    /// Runs just before the lock is given up, which is when other threads may need waking.
    static inline void (*before_unlock)() = nullptr;

    /// Lets other threads into the library for its lifetime.
    class Unlocked : Pinned {
    public:
        Unlocked() : was_locked_(locking()) {
            if (was_locked_) unlock();
        }
        ~Unlocked() {
            if (was_locked_) lock();
        }

    private:
        bool was_locked_;
    };

private:
    void hold_lock();
    static void lock();
    static void unlock();

    [[gnu::tls_model("initial-exec")]] static inline thread_local constinit Call* innermost = nullptr;
    static inline std::atomic<bool> locking_on = false;

    const char* name_;
    Call* outer_;
    bool holds_lock_ = false;
};

}  // namespace chorus
