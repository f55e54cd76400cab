#include "base/call.hpp"

#include <sched.h>

#include <mutex>

namespace chorus {
namespace {

std::mutex library_mutex;
std::atomic<int> contenders = 0;

}  // namespace

void Call::start_locking() {
    locking_on.store(true, std::memory_order_relaxed);
    innermost->hold_lock();
}

void Call::hold_lock() {
    Call* outermost = this;
    while (outermost->outer_ != nullptr) outermost = outermost->outer_;
    if (!std::exchange(outermost->holds_lock_, true)) lock();
}

void Call::lock() {
    // A mutex alone lets a polling thread retake the lock for ever while another sleeps on it, so give way first.
    if (contenders.load(std::memory_order_relaxed) > 0) sched_yield();
    if (library_mutex.try_lock()) return;
    contenders.fetch_add(1, std::memory_order_relaxed);
    library_mutex.lock();
    contenders.fetch_sub(1, std::memory_order_relaxed);
}

void Call::unlock() {
    if (before_unlock != nullptr) before_unlock();
    library_mutex.unlock();
}

}  // namespace chorus
