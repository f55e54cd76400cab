#include "engine/progress/call.hpp"

#include <string_view>

#include "engine/worker.hpp"

namespace chorus {

bool Call::in_program() { return innermost != nullptr && std::string_view(innermost->name()).starts_with("MPI"); }

[[gnu::flatten]] void Call::enter(const void* return_address) {
    if (process.call_observer != nullptr) start_watch(return_address);
    if (outer_ != nullptr && outer_->has_lock()) {
        if (Side::held != nullptr) outer_->take_library_lock();  // It has none yet if it was waiting for one.
        hold_ = Hold::by_outer_call;
    } else {
        relock();
    }
}

[[gnu::noinline]] void Call::take_library_lock() {
    if (hold_ != Hold::by_side) return;
    LibraryLock::unlock_side();
    hold_ = Hold::by_mutex;
    process.lock.lock_by_mutex();
    Worker::ask_for_chores();
}

/// The list grows when a new request finds it empty, which one that is shared with earlier sends would never do.
[[gnu::noinline]] void Call::prepare_to_grow_requests() {
    take_library_lock();
    side_->worker.latest_sent = nullptr;
}

void Call::start_watch(const void* return_address) {
    watched_ = return_address != nullptr;
    return_address_ = return_address;
    if (watched_) process.call_observer->entered(*this);
}

[[gnu::flatten]] void Call::leave() {
    if (hold_ == Hold::by_side) {
        // Bulk data needs no chore, and a long message leaves some waiting at most calls.
        side_->has_chores = side_->needs_library || side_->worker.endpoints.frames_wait();
        if (!side_->has_chores) return LibraryLock::unlock_side();
        take_library_lock();
    }
    if (hold_ <= Hold::by_mutex && std::exchange(process.worker_has_chores, false)) process.worker->before_return();
    if (watched_) process.call_observer->leaving(*this);
    unlock();
}

void Call::unlock() const {
    if (hold_ == Hold::by_side) return LibraryLock::unlock_side();
    if (hold_ > Hold::by_mutex) return;
    const bool others_sleep = process.worker != nullptr && process.worker->before_unlock();
    if (hold_ == Hold::by_bias) {
        LibraryLock::unlock_by_bias();
    } else {
        process.lock.unlock_by_mutex(others_sleep);
    }
}

void Call::relock() {
    if (hold_ == Hold::by_side) {
        if (process.lock.lock_side(*side_, [] { return process.worker->may_open_sides(); })) return;
        hold_ = Hold::by_mutex;
        return Worker::ask_for_chores();
    }
    if (hold_ > Hold::by_mutex) return;
    hold_ = process.lock.try_lock_by_bias() ? Hold::by_bias : Hold::by_mutex;
    if (hold_ == Hold::by_mutex) process.lock.lock_by_mutex();
}

}  // namespace chorus
