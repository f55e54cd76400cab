// The MPI call that a thread is in.
#pragma once

#include <utility>

#include "process/process.hpp"

namespace chorus {

class Call;

/// Hears of each of the program's calls before it takes the lock, and again before it gives that up.
class CallObserver {
public:
    virtual void entered(const Call& call) = 0;
    virtual void leaving(const Call& call) = 0;

protected:
    ~CallObserver() = default;
};

/// Marks a thread as inside the library, and holds the library lock or a side's, at every thread level.
class Call : Pinned {
public:
    /// The library's own threads give no `return_address`, and are not watched.
    explicit Call(const char* name, const void* return_address = nullptr)
        : name_(name), outer_(std::exchange(innermost, this)) {
        if (outer_ != nullptr || process.call_observer != nullptr || !process.lock.try_lock_by_bias()) [[unlikely]] {
            enter(return_address);
        }
    }

    /// For a call that may need only the lock of the side that `find_side()` gives, if that is not null.
    Call(const char* name, const void* return_address, auto find_side, bool opens_request)
        : name_(name), outer_(std::exchange(innermost, this)) {
        if (outer_ != nullptr || process.call_observer != nullptr || !process.lock.try_lock_by_bias()) [[unlikely]] {
            enter_side(return_address, find_side, opens_request);
        }
    }

    /// For a call that reads only what never changes, or is atomic.
    struct WithoutLock {};
    Call(WithoutLock /*tag*/, const char* name, const void* return_address)
        : name_(name), outer_(std::exchange(innermost, this)), hold_(Hold::none) {
        if (process.call_observer != nullptr) [[unlikely]]
            start_watch(return_address);
    }

    ~Call() {
        if (__builtin_expect(hold_ == Hold::by_bias && !watched_ && !process.worker_has_chores, 1)) {
            LibraryLock::unlock_by_bias();
        } else if (hold_ == Hold::by_side && !side_->has_chores) {
            LibraryLock::unlock_side();
        } else if (hold_ != Hold::none || watched_) {
            leave();
        }
        innermost = outer_;
    }

    [[nodiscard]] const char* name() const { return name_; }
    [[nodiscard]] bool has_lock() const { return hold_ != Hold::none; }

    /// Exchanges a side's lock, if that is what it has, for the library's. Other threads may change anything between.
    void take_library_lock();

    /// The call that a signal handler has interrupted to make this one. A callback's calls have none.
    [[nodiscard]] const Call* outer() const { return outer_; }
    static Call* current() { return innermost; }

    /// Whether this thread is in a call that the program has made, as opposed to one of the library's own.
    static bool in_program();

    /// Null unless this call is watched.
    [[nodiscard]] const void* return_address() const { return watched_ ? return_address_ : nullptr; }

    /// For its lifetime the thread is outside the library: to sleep, or to run one of the program's callbacks. Such a
    /// callback may call MPI, take the program's own locks, or never return.
    class Unlocked : Pinned {
    public:
        Unlocked() : call_(innermost) {
            if (call_ != nullptr) call_->unlock();
            innermost = nullptr;
        }
        ~Unlocked() {
            innermost = call_;
            if (call_ != nullptr) call_->relock();
        }

    private:
        Call* call_;
    };

private:
    enum class Hold : std::uint8_t { by_bias, by_mutex, by_side, by_outer_call, none };

    void enter(const void* return_address);
    [[gnu::noinline, gnu::flatten]] void enter_side(const void* return_address, auto find_side, bool opens_request) {
        side_ = outer_ == nullptr && process.call_observer == nullptr ? find_side() : nullptr;
        if (side_ == nullptr) return enter(return_address);
        hold_ = Hold::by_side;
        if (!process.lock.try_side(*side_)) [[unlikely]]
            relock();
        if (opens_request && side_->first_vacant_request == 0) [[unlikely]]
            prepare_to_grow_requests();
    }
    void prepare_to_grow_requests();
    void start_watch(const void* return_address);
    void leave();
    void unlock() const;
    void relock();

    [[gnu::tls_model("initial-exec")]] static inline thread_local constinit Call* innermost = nullptr;

    const char* name_;
    Call* outer_;
    const void* return_address_;  ///< Set only if watched.
    Side* side_;                  ///< Set only while it holds one.
    Hold hold_ = Hold::by_bias;
    bool watched_ = false;
};

/// Calls one of the program's functions. No lock of ours is held meanwhile, so other threads may change anything.
template <class Function, class... Arguments>
auto call_back(Function* function, Arguments... arguments) {
    const Call::Unlocked unlocked;
    return function(arguments...);
}

}  // namespace chorus
