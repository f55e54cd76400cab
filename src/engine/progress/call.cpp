#include "engine/progress/call.hpp"

#include <string_view>

#include "engine/worker.hpp"

namespace chorus {

bool Call::in_program() { return innermost != nullptr && std::string_view(innermost->name()).starts_with("MPI"); }

[[gnu::flatten]] void Call::enter(const void* return_address) {
    if (process.call_observer != nullptr) start_watch(return_address);
    if (outer_ != nullptr && outer_->has_lock()) {
        hold_ = Hold::by_outer_call;
    } else {
        relock();
    }
}

void Call::start_watch(const void* return_address) {
    watched_ = return_address != nullptr;
    return_address_ = return_address;
    if (watched_) process.call_observer->entered(*this);
}

[[gnu::flatten]] void Call::leave() {
    if (hold_ <= Hold::by_mutex && std::exchange(process.worker_has_chores, false)) process.worker->before_return();
    if (watched_) process.call_observer->leaving(*this);
    unlock();
}

void Call::unlock() const {
    if (hold_ > Hold::by_mutex) return;
    const bool others_sleep = process.worker != nullptr && process.worker->before_unlock();
    if (hold_ == Hold::by_bias) {
        LibraryLock::unlock_by_bias();
    } else {
        process.lock.unlock_by_mutex(others_sleep);
    }
}

void Call::relock() {
    if (hold_ > Hold::by_mutex) return;
    hold_ = process.lock.try_lock_by_bias() ? Hold::by_bias : Hold::by_mutex;
    if (hold_ == Hold::by_mutex) process.lock.lock_by_mutex();
}

}  // namespace chorus
