#include "base/call.hpp"

#include <sched.h>

#include <mutex>

namespace chorus {
namespace {

std::mutex library_mutex;

// A mutex alone lets a polling thread retake the lock for ever while another sleeps on it. So a thread that has tried
// a few times takes a ticket, and while any ticket is out, only its holder tries. Tickets alone would be slow: every
// handover would wait for a sleeper to wake.
constexpr int tries_before_ticket = 8;
std::atomic<unsigned> tickets = 0;
std::atomic<unsigned> served = 0;

bool try_to_lock() { return served == tickets && library_mutex.try_lock(); }

[[gnu::noinline]] void contend() {
    for (int tries = 0; tries < tries_before_ticket; ++tries) {
        sched_yield();
        if (try_to_lock()) return;
    }
    const unsigned ticket = tickets++;
    for (unsigned turn = served; turn != ticket; turn = served) served.wait(turn);
    library_mutex.lock();
    ++served;
    served.notify_all();
}

}  // namespace

void Call::start_watching(Watcher hooks) {
    watcher = hooks;
    duties.fetch_or(watch, std::memory_order_relaxed);
}

[[gnu::flatten]] void Call::enter(bool always_lock, const void* return_address) {
    if (watching() && return_address != nullptr) {
        owed_ = watch;
        return_address_ = return_address;
        watcher.entered(*this);
    }
    if (always_lock || locking()) hold_lock();
}

[[gnu::flatten]] void Call::leave() {
    if ((owed_ & watch) != 0) watcher.leaving(*this);
    if ((owed_ & hold) != 0) unlock();
}

void Call::start_locking() {
    duties.fetch_or(hold, std::memory_order_relaxed);
    innermost->hold_lock();
}

void Call::hold_lock() {
    Call* outermost = this;
    while (outermost->outer_ != nullptr) outermost = outermost->outer_;
    if ((std::exchange(outermost->owed_, outermost->owed_ | hold) & hold) == 0) lock();
}

void Call::lock() {
    if (try_to_lock()) return;
    ++contenders;
    contend();
    --contenders;
}

void Call::unlock() {
    if (before_unlock != nullptr) before_unlock();
    library_mutex.unlock();
}

}  // namespace chorus
