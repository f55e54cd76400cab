#include "engine/roaming.hpp"

#include <atomic>

#include "base/cpus.hpp"
#include "base/error.hpp"
#include "boot/job.hpp"

namespace chorus {
namespace {

constexpr Nanoseconds between_reviews = 10 * millisecond;
constexpr Nanoseconds enough_to_judge = 2 * millisecond;
constexpr Nanoseconds long_spell = 500 * microsecond;  // Of computing, on average, between two waits.

thread_local bool let_loose = false;
std::atomic<bool> ended = false;

void set_loose(bool wanted) try {
    if (wanted == let_loose) return;
    const std::vector<int> home = {own_report->cpu};
    const std::vector<int> anywhere = allowed_cpus(job().memory.page->launcher);
    const bool as_left = allowed_cpus() == (let_loose ? anywhere : home);  // Else the program has chosen.
    if (as_left) run_on(wanted ? anywhere : home);
    let_loose = as_left && wanted;
} catch (const Error&) {
    ended = true;  // The launcher is gone, or hidden. That is no reason for the call to fail.
    let_loose = false;
}

}  // namespace

std::vector<int> Roaming::settle() {
    ended = true;
    set_loose(false);
    return allowed_cpus();
}

void Roaming::reconsider(Nanoseconds time) {
    const bool may_roam = own_report->shares_cpu && own_report->launcher_sees_pid;
    const bool starting = std::exchange(next_review_, may_roam ? time + between_reviews : INT64_MAX) == 0;
    const Nanoseconds used = now(CLOCK_PROCESS_CPUTIME_ID) - used_before_;
    if (!may_roam || (used < enough_to_judge && !starting)) return;
    used_before_ += used;
    const bool computes_for_long = used >= std::exchange(waits_, 0) * long_spell && !starting;
    set_loose(computes_for_long && !ended);
}

}  // namespace chorus
