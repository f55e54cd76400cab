#include "platform/linux/rebinder.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "os/cpus.hpp"

namespace chorus {

namespace {

constexpr Nanoseconds between_reviews = 10 * millisecond;
constexpr Nanoseconds enough_to_judge = 2 * millisecond;     // Of CPU time.
constexpr Nanoseconds long_computation = 500 * microsecond;  // On average, between two waits.
constexpr Nanoseconds stage_of_pipeline = 40 * microsecond;  // Likewise. Data crosses between cores in far less.
constexpr Count yields_when_idle = 8;                        // For each wait.
constexpr Nanoseconds shortest_apart = 30 * millisecond;
constexpr Nanoseconds longest_apart = 500 * millisecond;

// Places, beside the numbers of CPUs.
constexpr int as_started = -1;  // Not its number, because a restart from a checkpoint may give the rank another CPU.
constexpr int anywhere = -2;
constexpr int in_turn = -3;
constexpr int programs_own = -4;

/// Each thread has its own affinity.
thread_local constinit int thread_place = as_started;

}  // namespace

void Rebinder::stop() {
    stopped_ = true;
    // One that has been dealt in turn stays, because that is also how programs bind themselves, which we could not see.
    if (thread_place == anywhere) move_to(home_);
}

void Rebinder::reconsider(Nanoseconds time, Count waits, Count yields) {
    const bool just_moved = is_apart(time) != apart_;
    if (just_moved) apart_ = !apart_;
    if (!job_.state->shares_cpu || !job_.state->launcher_sees_pid) {
        next_review_ = INT64_MAX;
        return;
    }
    const bool starting = std::exchange(next_review_, time + between_reviews) == 0;
    if (!stopped_) home_ = job_.state->better_cpu.load();
    const int bound = apart_ && !stopped_ ? in_turn : home_.load();
    if (thread_place != anywhere && !stopped_) move_to(bound);
    const Nanoseconds used = now(CLOCK_PROCESS_CPUTIME_ID) - used_before_;
    if (used < enough_to_judge && !starting) return;
    used_before_ += used;
    const Count new_waits = waits - std::exchange(waits_before_, waits);
    const bool computes = used >= new_waits * long_computation && !starting && !stopped_;
    if (computes || thread_place == anywhere) move_to(computes ? anywhere : bound);
    const Count new_yields = yields - std::exchange(yields_before_, yields);
    if (job_.state == &job_.memory.page->state(0) && !starting && !just_moved)
        judge_for_node(time, used, new_waits, new_yields);
}

/// All ranks have to move together, or one CPU would get too many. Once they have, no CPU is idle whatever the program
/// goes on to do. So they come back as soon as they talk often, and else after a while, which grows if they idle again.
void Rebinder::judge_for_node(Nanoseconds time, Nanoseconds used, Count waits, Count yields) {
    JobPage& node = *job_.memory.page;
    const bool computes = used >= waits * stage_of_pipeline && !stopped_ && !node.cpus_shared_with_others;
    if (apart_) {
        if (!computes) node.neighbours_apart_until = 0;
        return;
    }
    const bool idles = computes && waits > 0 && yields >= waits * yields_when_idle;
    // Once is no sign: a rank also idles while others touch new memory.
    if (std::exchange(idled_, idles) && idles) {
        time_apart_ = std::clamp(4 * time_apart_, shortest_apart, longest_apart);
        node.neighbours_apart_until = time + time_apart_;
    } else {
        time_apart_ = 0;
    }
}

void Rebinder::move_to(int place) try {
    const int was = thread_place != as_started ? thread_place : job_.state->cpu;
    if (place == was || was == programs_own) return;
    const auto cpus_at = [&](int at) {
        if (at >= 0) return std::vector{at};
        const std::vector<int> all = allowed_cpus(job_.memory.page->launcher);
        return at == anywhere ? all : std::vector{all[(job_.state - &job_.memory.page->state(0)) % std::ssize(all)]};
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
