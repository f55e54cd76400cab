#include "platform/linux/rebinder.hpp"

#include "base/error.hpp"
#include "os/cpus.hpp"

namespace chorus {

namespace {

constexpr Nanoseconds between_reviews = 10 * millisecond;
constexpr Nanoseconds enough_to_judge = 2 * millisecond;     // Of CPU time.
constexpr Nanoseconds long_computation = 500 * microsecond;  // On average, between two waits.

// Places, beside the numbers of CPUs.
constexpr int as_started = -1;  // Not its number, because a restart from a checkpoint may give the rank another CPU.
constexpr int anywhere = -2;
constexpr int programs_own = -3;

/// Each thread has its own affinity.
thread_local constinit int thread_place = as_started;

}  // namespace

void Rebinder::stop() {
    stopped_ = true;
    if (thread_place == anywhere) move_to(home_);
}

void Rebinder::reconsider(Nanoseconds time, Count waits) {
    if (!job_.state->shares_cpu || !job_.state->launcher_sees_pid) {
        next_review_ = INT64_MAX;
        return;
    }
    const bool starting = std::exchange(next_review_, time + between_reviews) == 0;
    if (!stopped_) home_ = job_.state->better_cpu.load();
    if (thread_place != anywhere && !stopped_) move_to(home_);
    const Nanoseconds used = now(CLOCK_PROCESS_CPUTIME_ID) - used_before_;
    if (used < enough_to_judge && !starting) return;
    used_before_ += used;
    const Count new_waits = waits - std::exchange(waits_before_, waits);
    const bool computes = used >= new_waits * long_computation && !starting && !stopped_;
    if (computes || thread_place == anywhere) move_to(computes ? anywhere : home_.load());
}

void Rebinder::move_to(int place) try {
    const int was = thread_place != as_started ? thread_place : job_.state->cpu;
    if (place == was || was == programs_own) return;
    const auto cpus_at = [&](int at) {
        return at == anywhere ? allowed_cpus(job_.memory.page->launcher) : std::vector{at};
    };
    // An affinity that the program has set for itself is left alone for good, even if it is one that we might set.
    const bool as_we_left_it = allowed_cpus() == cpus_at(was);
    if (as_we_left_it) run_on(cpus_at(place));
    thread_place = !as_we_left_it ? programs_own : place != job_.state->cpu ? place : as_started;
} catch (const Error&) {
    stopped_ = true;  // The launcher is gone, or hidden. That is no reason for the call to fail.
    thread_place = as_started;
}

}  // namespace chorus
