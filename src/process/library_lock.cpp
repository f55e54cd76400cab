#include "process/library_lock.hpp"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>
#include <utility>

#include "base/clock.hpp"
#include "process/process.hpp"

namespace chorus {

namespace {

/// Longer than a sleeping thread takes to wake. Otherwise each thread would take a ticket while the one before it
/// wakes, and from then on every call would wait for a wake-up.
constexpr Nanoseconds patience_before_ticket = 300 * microsecond;

/// Withdrawing the favour costs about as much as taking the mutex some hundreds of times.
constexpr unsigned uses_before_favour = 4096;

/// The same for a side, whose lock is cheaper, but whose favour costs a membarrier each time that the sides close.
constexpr unsigned uses_worth_a_favour = 1024;

long membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0); }

void fence_all_threads() {
    // A restored process, or the child of a fork, may have to register again.
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

/// For another thread to leave the library. A nap lasts far longer than most calls, and nobody can enter meanwhile.
void await_clear(const std::atomic<bool>& flag) {
    constexpr int polls_before_yield = 32;
    constexpr Nanoseconds patience_before_nap = 100 * microsecond;
    for (int polls = 0; polls < polls_before_yield; ++polls) {
        if (!flag.load()) return;
        relax();
    }
    for (const Nanoseconds until = now() + patience_before_nap; flag.load();)
        now() < until ? sched_yield() : usleep(50);
}

}  // namespace

[[gnu::noinline]] void LibraryLock::contend() {
    for (const Nanoseconds until = now() + patience_before_ticket; now() < until;) {
        sched_yield();
        if (try_mutex()) return;
    }
    const unsigned ticket = tickets_++;
    for (unsigned serving = served_; serving != ticket; serving = served_) served_.wait(serving);
    mutex_.lock();
    ++served_;
    served_.notify_all();
}

void LibraryLock::take_mutex() {
    if (try_mutex()) return;
    ++contenders_;
    contend();
    --contenders_;
}

void LibraryLock::lock_by_mutex() {
    take_mutex_and_favour();
    close_sides();
}

[[gnu::noinline]] bool LibraryLock::try_side_without_favour(Side& side) {
    if (!sides_open() || side.locked.exchange(true)) return false;
    auto& favoured = favoured_on_[side.number];
    if (!sides_open_.load() || favoured != nullptr) {
        side.locked.store(false, std::memory_order_release);
        return false;
    }
    Side::held = &side;
    side.uses = std::exchange(side.last_holder, &inside) == &inside ? side.uses + 1 : 0;
    if (side.uses == uses_worth_a_favour && biasing_ == Biasing::possible &&
        pthread_setspecific(at_thread_end_, this) == 0)
        favoured = &inside;
    return true;
}

void LibraryLock::close_sides() {
    if (!sides_open()) return;
    sides_open_ = false;
    bool fenced = false;
    for (Side* side : process.sides) {
        if (side == nullptr) continue;
        await_clear(side->locked);
        auto& favoured = favoured_on_[side->number];
        if (const std::atomic<bool>* its_inside = favoured; its_inside != nullptr && its_inside != &inside) {
            if (!std::exchange(fenced, true)) fence_all_threads();
            await_clear(*its_inside);
        }
        if (std::exchange(side->uses, 0) < uses_worth_a_favour) favoured.store(nullptr, std::memory_order_relaxed);
    }
}

/// If another thread has opened them meanwhile, they stay open. Otherwise two threads could take turns at shutting each
/// other out for ever.
[[gnu::noinline]] bool LibraryLock::open_sides(Side& side, bool (*may_open)()) {
    take_mutex_and_favour();
    if (!sides_open() && may_open()) sides_open_ = true;
    if (!try_side(side)) {
        close_sides();
        favoured_on_[side.number] = nullptr;
        return false;
    }
    mutex_.unlock();
    return true;
}

void LibraryLock::take_mutex_and_favour() {
    take_mutex();
    if (biased()) withdraw_favour();
    const void* before = std::exchange(last_holder_, &inside);
    uses_in_a_row_ = before == &inside ? uses_in_a_row_ + 1 : 0;
    if (before == nullptr) uses_in_a_row_ = uses_before_favour;  // The first thread is favoured at once.
}

void LibraryLock::unlock_by_mutex(bool others_sleep) {
    if (uses_in_a_row_ >= uses_before_favour && !others_sleep && !wanted()) grant_favour();
    mutex_.unlock();
}

[[gnu::noinline]] void LibraryLock::withdraw_favour() {
    // The first registration takes milliseconds, during which the favoured thread can go on.
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    ++contenders_;
    const std::atomic<bool>& its_inside = *favoured_.exchange(nullptr);
    membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    await_clear(its_inside);
    --contenders_;
}

/// A thread's flag goes when the thread ends, so it must give the favour back first. Unlike a thread_local's
/// destructor, a key's does not run in exit(), which a signal handler may call from inside the library.
bool LibraryLock::prepare_for_favours() {
    const auto give_back = [](void* erased) {
        auto& lock = *static_cast<LibraryLock*>(erased);
        lock.take_mutex();
        if (lock.favoured_ == &inside) lock.favoured_ = nullptr;
        for (auto& favoured : lock.favoured_on_) {
            if (favoured == &inside) favoured = nullptr;
        }
        lock.mutex_.unlock();
    };
    const long commands = membarrier(MEMBARRIER_CMD_QUERY);  // A sandbox may forbid it.
    return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0 &&
           pthread_key_create(&at_thread_end_, give_back) == 0;
}

[[gnu::noinline]] void LibraryLock::grant_favour() {
    if (biasing_ == Biasing::untried) biasing_ = prepare_for_favours() ? Biasing::possible : Biasing::impossible;
    uses_in_a_row_ = 0;
    if (biasing_ == Biasing::possible && pthread_setspecific(at_thread_end_, this) == 0) favoured_ = &inside;
}

void LibraryLock::forget_other_threads() {
    tickets_ = served_ = 0;
    contenders_ = 0;
    for (Side* side : process.sides) {
        if (side != nullptr) side->locked = false;  // A thread may have been finding it closed.
    }
    for (auto& favoured : favoured_on_) favoured = nullptr;
    if (!inside) return;
    // Another thread may have had the mutex, to withdraw this one's favour.
    std::construct_at(&mutex_);
}

}  // namespace chorus
