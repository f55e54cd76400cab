#include "base/call.hpp"

namespace chorus {

[[gnu::flatten]] void Call::enter(const void* return_address) {
    if (watching()) start_watch(return_address);
    if (outer_ != nullptr && outer_->has_lock()) {
        hold_ = Hold::by_outer_call;
    } else {
        relock();
    }
}

void Call::start_watch(const void* return_address) {
    watched_ = return_address != nullptr;
    return_address_ = return_address;
    if (watched_) watcher.entered(*this);
}

[[gnu::flatten]] void Call::leave() {
    if (hold_ <= Hold::by_mutex && chores != nullptr) std::exchange(chores, nullptr)();
    if (watched_) watcher.leaving(*this);
    unlock();
}

void Call::unlock() const {
    if (hold_ == Hold::by_bias) LibraryLock::unlock_by_bias();
    if (hold_ == Hold::by_mutex) LibraryLock::unlock_by_mutex();
}

void Call::relock() {
    if (hold_ > Hold::by_mutex) return;
    hold_ = LibraryLock::try_lock_by_bias() ? Hold::by_bias : Hold::by_mutex;
    if (hold_ == Hold::by_mutex) LibraryLock::lock_by_mutex();
}

}  // namespace chorus
