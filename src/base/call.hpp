// The MPI call that a thread is in, and the one lock that keeps threads apart.
#pragma once

#include <atomic>

#include "base/basics.hpp"

namespace chorus {

/// Marks a thread as inside the library. The outermost call holds the library lock, so callbacks may call MPI again.
/// The lock is left alone until locking is switched on, except by calls that MPI allows from any thread at any time.
class Call : Pinned {
public:
    /// The library's own threads give no `return_address`, and are not watched.
    Call(const char* name, bool always_lock, const void* return_address = nullptr) : name_(name), outer_(innermost) {
        innermost = this;
        if (always_lock || duties.load(std::memory_order_relaxed) != 0) [[unlikely]] {
            enter(always_lock, return_address);
        }
    }

    ~Call() {
        innermost = outer_;
        if (owed_ != 0) [[unlikely]] {
            leave();
        }
    }

    [[nodiscard]] const char* name() const { return name_; }
    [[nodiscard]] const Call* outer() const { return outer_; }
    static Call* current() { return innermost; }

    /// Null unless this call is watched.
    [[nodiscard]] const void* return_address() const { return (owed_ & watch) != 0 ? return_address_ : nullptr; }

    /// Hears of each of the program's calls before it takes the lock, and again before it gives that up.
    struct Watcher {
        void (*entered)(const Call&);
        void (*leaving)(const Call&);
    };

    /// For when the library is loaded.
    static void start_watching(Watcher hooks);
    static bool watching() { return (duties.load(std::memory_order_relaxed) & watch) != 0; }

    static bool locking() { return (duties.load(std::memory_order_relaxed) & hold) != 0; }

    /// Whether another thread is waiting for the lock.
    static bool lock_wanted() { return contenders.load(std::memory_order_relaxed) != 0; }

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
    /// What a call may have to do besides its work. They share a byte, so that one test finds that there is neither.
    enum Duty : std::uint8_t { hold = 1, watch = 2 };

    void enter(bool always_lock, const void* return_address);
    void leave();
    void hold_lock();
    static void lock();
    static void unlock();

    [[gnu::tls_model("initial-exec")]] static inline thread_local constinit Call* innermost = nullptr;
    static inline std::atomic<std::uint8_t> duties = 0;
    static inline std::atomic<int> contenders = 0;
    static inline Watcher watcher;

    const char* name_;
    Call* outer_;
    const void* return_address_;  ///< Set only if watched.
    std::uint8_t owed_ = 0;       ///< The duties that this call has taken on.
};

}  // namespace chorus
