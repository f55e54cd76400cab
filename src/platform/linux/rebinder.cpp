#include "platform/linux/rebinder.hpp"

#include "base/error.hpp"
#include "os/cpus.hpp"

namespace chorus {

namespace {

constexpr Nanoseconds between_reviews = 10 * millisecond;
constexpr Nanoseconds enough_to_judge = 2 * millisecond;     // Of CPU time.
constexpr Nanoseconds long_computation = 500 * microsecond;  // On average, between two waits.

/// Each thread has its own affinity.
thread_local constinit bool thread_is_unbound = false;

}  // namespace

void Rebinder::stop() {
    stopped_ = true;
    set_unbound(false);
}

void Rebinder::reconsider(Nanoseconds time, Count waits) {
    if (!job_.state->shares_cpu || !job_.state->launcher_sees_pid) {
        next_review_ = INT64_MAX;
        return;
    }
    const bool starting = std::exchange(next_review_, time + between_reviews) == 0;
    const Nanoseconds used = now(CLOCK_PROCESS_CPUTIME_ID) - used_before_;
    if (used < enough_to_judge && !starting) return;
    used_before_ += used;
    const Count new_waits = waits - std::exchange(waits_before_, waits);
    set_unbound(used >= new_waits * long_computation && !starting && !stopped_);
}

void Rebinder::set_unbound(bool wanted) try {
    if (wanted == thread_is_unbound) return;
    const std::vector<int> assigned = {job_.state->cpu};
    const std::vector<int> all = allowed_cpus(job_.memory.page->launcher);
    // An affinity that the program has set for itself is left alone.
    const bool as_we_left_it = allowed_cpus() == (thread_is_unbound ? all : assigned);
    if (as_we_left_it) run_on(wanted ? all : assigned);
    thread_is_unbound = as_we_left_it && wanted;
} catch (const Error&) {
    stopped_ = true;  // The launcher is gone, or hidden. That is no reason for the call to fail.
    thread_is_unbound = false;
}

}  // namespace chorus
