#include "process/short_lock.hpp"

#include <pthread.h>

#include <mutex>

#include "process/process.hpp"

namespace chorus {
namespace {

/// A recursive mutex would not do, because it knows its holder by an id that changes in a forked child.
thread_local constinit int short_lock_depth = 0;

void take_short_lock() {
    if (short_lock_depth++ == 0) process.short_mutex.lock();
}

void release_short_lock() {
    if (--short_lock_depth == 0) process.short_mutex.unlock();
}

/// The handlers that are registered first run closest to the fork, so these run inside those of the library lock.
[[gnu::constructor(102)]] void hold_short_lock_across_forks() {
    pthread_atfork(take_short_lock, release_short_lock, release_short_lock);
}

}  // namespace

ShortLock::ShortLock() { take_short_lock(); }
ShortLock::~ShortLock() { release_short_lock(); }

}  // namespace chorus
