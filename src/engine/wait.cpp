#include "engine/wait.hpp"

#include <fcntl.h>
#include <sched.h>

#include <list>

#include "base/call.hpp"
#include "base/parameters.hpp"
#include "base/processes.hpp"
#include "engine/idle_time.hpp"
#include "engine/roaming.hpp"
#include "engine/schedule.hpp"
#include "engine/yield_record.hpp"
#include "transport/poller.hpp"

namespace chorus {
namespace {

constexpr int polls_per_look_at_clock = 32;

/// However long the parameters let a wait spin and yield, it counts as stalled after this.
constexpr Nanoseconds longest_before_stall = 100 * millisecond;

Nanoseconds spin_time = 0;
Nanoseconds yield_time = 0;
Doorbell* own_doorbell = nullptr;
int sleeping_threads = 0;
bool poller_watched = false;  ///< One of those threads sleeps on the descriptors too.

YieldRecord yields;
Roaming roaming;

void yield() {
    const Call::Unlocked unlocked;
    sched_yield();
}

void yield_and_record(Nanoseconds time) {
    yield();
    yields.note(time, now());
}

/// One thread may do what another sleeps for: complete its request, or take in the message that it probes for.
/// Says whether any is asleep.
bool wake_other_threads() {
    if (std::exchange(Operation::news, false) && sleeping_threads > 0) {
        Stall::note_activity();
        own_doorbell->ring();
    }
    return sleeping_threads > 0;
}

void sleep_watching(Poller& poller, Doorbell::Armed armed, Nanoseconds limit) {
    const Nanoseconds longest = poller.longest_sleep();
    if (longest == 0) return;
    poller_watched = true;
    {
        const Call::Unlocked unlocked;
        poller.sleep(*own_doorbell, armed, limit > 0 ? std::min(limit, longest) : longest);
    }
    poller_watched = false;
    if (sleeping_threads > 1) own_doorbell->ring();  // This thread may be done waiting, so another takes over.
}

}  // namespace

void Waiter::set_up() {
    spin_time = job().crowded ? 0 : parameter("spin_time").number;
    brief_polls = spin_time > 0 ? 16 : 0;
    yield_time = parameter("yield_time").number;
    own_doorbell = &shared_memory().doorbell(job().rank);
    LibraryLock::wake_sleepers = wake_other_threads;
    Stall::set_up();
}

void Waiter::forget_other_threads() {
    sleeping_threads = 0;
    poller_watched = false;
}

bool Waiter::give_way() {
    if (yield_time == 0 || !LibraryLock::biased() || IdleTime::counted) return false;
    roaming.note_wait();
    if (yields.trusted()) return sched_yield() == 0;
    const Nanoseconds time = now();
    if (!yields.advisable(time)) return false;
    roaming.review(time);
    yield_and_record(time);
    return true;
}

void Waiter::let_others_in() {
    wake_other_threads();
    if (!LibraryLock::wanted()) return;
    const Call::Unlocked unlocked;
    relax();
}

void Waiter::pause() {
    if (Poller::running != nullptr) Poller::running->hurry();
    if (!LibraryLock::biased()) let_others_in();
    relax();
}

bool Waiter::idle() {
    if (stalled_ && Schedule::check_all_conditions()) return false;
    if (Stall::asked()) [[unlikely]] {
        if (const Stall::Duty duty = Stall::duty(stalled_); duty != Stall::Duty::none)
            return duty == Stall::Duty::answer;
    }
    const Nanoseconds time_to_report = stalled_ ? Stall::time_to_report() : 0;
    if (time_to_report < 0) return true;
    const IdleTime::Step step(empty_polls_ > 0);
    armed_ ? sleep(time_to_report) : spin_or_arm();
    return false;
}

void Waiter::spin_or_arm() {
    if (empty_polls_++ == 0) {
        spinning_ = spin_time > 0;
        idle_since_ = 0;
        roaming.note_wait();
        if (!spinning_ && yield_time > 0 && yields.trusted()) return yield();
    }
    if (spinning_ && empty_polls_ % polls_per_look_at_clock != 0) return pause();

    const Nanoseconds time = now();
    if (idle_since_ == 0) idle_since_ = time;
    roaming.review(time);
    if (time - idle_since_ > longest_before_stall) begin_stall();
    spinning_ = time - idle_since_ < spin_time;
    if (spinning_) return;
    if (time - idle_since_ < spin_time + yield_time && yields.advisable(time)) return yield_and_record(time);
    // The caller now looks at its condition and polls once more, holding the lock, before the next step sleeps.
    wake_other_threads();
    begin_stall();
    armed_ = own_doorbell->arm();
}

bool Waiter::rest(bool (*work)() noexcept) {
    wake_other_threads();
    armed_ = own_doorbell->arm();
    idle_since_ = now();
    const bool worked = work();
    worked ? stand_down() : sleep(0);
    return !worked;
}

void Waiter::sleep(Nanoseconds limit) {
    const Doorbell::Armed armed = armed_.value_or(0);
    // A sender that has stopped half way will not ring, so look again at intervals that grow with the wait.
    const Nanoseconds interval = std::clamp((now() - idle_since_) / 8, 50 * microsecond, 100 * millisecond);
    if (shared_memory().frame_on_its_way()) limit = interval;
    ++sleeping_threads;
    if (Poller::running != nullptr && !poller_watched) {
        sleep_watching(*Poller::running, armed, limit);
    } else {
        const Call::Unlocked unlocked;
        own_doorbell->sleep(armed, limit);
    }
    --sleeping_threads;
    stand_down();
}

void Waiter::stand_down() {
    armed_.reset();
    if (sleeping_threads == 0) own_doorbell->disarm();
}

void Waiter::begin_stall() {
    if (std::exchange(stalled_, true)) return;
    if (in_forked_child() && own_thread_count() == 1)
        abort_job(1, text("{} would wait for ever: {}", Call::current()->name(), child_has_no_peers));
    Stall::begin();
}

void Waiter::end_stall() {
    if (armed_) stand_down();
    stalled_ = false;
    Stall::end();
}

bool wait_for_descriptors(std::span<pollfd> descriptors, Nanoseconds deadline) {
    const NoVerdict outside("waits for something outside the job");
    start_poller();
    while (poll(descriptors.data(), descriptors.size(), 0) <= 0) {
        if (deadline != 0 && now() >= deadline) return false;
        bool woken = false;
        std::list<Watch> watches;
        for (const pollfd& wanted : descriptors) {
            if (wanted.fd < 0) continue;
            // A copy, because another thread may be waiting for the same one. The events have epoll's numbers.
            Descriptor copy(fcntl(wanted.fd, F_DUPFD_CLOEXEC, 0));
            if (!copy) fail_system("wait for a socket");
            watches.emplace_back(std::move(copy), wanted.events | EPOLLONESHOT,
                                 [&](std::uint32_t) { return woken = true; });
        }
        Alarm alarm;
        if (deadline != 0) alarm.set(deadline, [&] { woken = true; });
        wait_until([&] { return woken; });
    }
    return true;
}

bool note_empty_test() {
    static unsigned empty_tests = 0;
    IdleTime::tested_in_vain = true;
    const unsigned between_yields = spin_time == 0 ? 2 : 1024;
    if (++empty_tests % between_yields == 0) {
        // A test cannot sleep instead, so where ranks share a CPU it yields whatever that costs.
        if (const Nanoseconds time = now(); spin_time == 0 || yields.advisable(time)) yield_and_record(time);
    }
    return Stall::asked() && Stall::duty(false) == Stall::Duty::answer;
}

}  // namespace chorus
