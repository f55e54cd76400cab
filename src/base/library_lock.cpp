#include "base/library_lock.hpp"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace chorus {
namespace {

std::mutex library_mutex;

// A mutex alone lets a polling thread retake the lock for ever while another sleeps on it. So a thread that has tried
// a few times takes a ticket, and while any ticket is out, only its holder tries. Tickets alone would be slow: every
// handover would wait for a sleeper to wake.
constexpr int tries_before_ticket = 8;
std::atomic<unsigned> tickets = 0;
std::atomic<unsigned> served = 0;

/// Withdrawing the favour costs about as much as taking the mutex some hundreds of times.
constexpr unsigned uses_before_favour = 4096;
const void* last_holder = nullptr;
unsigned uses_in_a_row = uses_before_favour;  // The first thread is favoured at once.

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

long membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0); }

}  // namespace

void LibraryLock::take_mutex() {
    if (try_to_lock()) return;
    ++contenders;
    contend();
    --contenders;
}

void LibraryLock::lock_by_mutex() {
    take_mutex();
    if (biased()) withdraw_favour();
    const void* before = std::exchange(last_holder, &inside);
    uses_in_a_row = before == &inside || before == nullptr ? uses_in_a_row + 1 : 0;
}

void LibraryLock::unlock_by_mutex() {
    const bool others_sleep = wake_sleepers != nullptr && wake_sleepers();
    if (uses_in_a_row > uses_before_favour && !others_sleep && !wanted()) grant_favour();
    library_mutex.unlock();
}

[[gnu::noinline]] void LibraryLock::withdraw_favour() {
    // The first registration takes milliseconds, during which the favoured thread can go on.
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    ++contenders;
    const std::atomic<bool>& its_inside = *favoured.exchange(nullptr);
    membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    for (int tries = 0; its_inside.load(std::memory_order_acquire); ++tries) {
        if (tries < tries_before_ticket) {
            sched_yield();
        } else {
            usleep(50);
        }
    }
    --contenders;
}

[[gnu::noinline]] void LibraryLock::grant_favour() {
    // A thread's flag goes when the thread ends, so it must give the favour back first. Unlike a thread_local's
    // destructor, a key's does not run in exit(), which a signal handler may call from inside the library.
    static const auto at_thread_end = []() -> std::optional<pthread_key_t> {
        const auto give_back = [](void* /*flag*/) {
            take_mutex();
            if (favoured == &inside) favoured = nullptr;
            library_mutex.unlock();
        };
        const long commands = membarrier(MEMBARRIER_CMD_QUERY);  // A sandbox may forbid it.
        pthread_key_t key{};
        const bool works = commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
        return works && pthread_key_create(&key, give_back) == 0 ? std::optional(key) : std::nullopt;
    }();
    uses_in_a_row = 0;
    if (at_thread_end && pthread_setspecific(*at_thread_end, &inside) == 0) favoured = &inside;
}

void LibraryLock::forget_other_threads() {
    tickets = served = 0;
    contenders = 0;
    if (!inside) return;
    // Another thread may have had the mutex, to withdraw this one's favour.
    std::construct_at(&library_mutex);
}

}  // namespace chorus
