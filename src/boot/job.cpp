#include "boot/job.hpp"

#include <stdio_ext.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>

#include "base/log.hpp"
#include "boot/encoding.hpp"
#include "boot/foreign_launcher.hpp"
#include "boot/last_words.hpp"
#include "boot/letters.hpp"
#include "boot/own_launcher.hpp"
#include "boot/raw_bytes.hpp"

namespace chorus {
namespace {

Launcher* watching_launcher = nullptr;  ///< Until it has been told that this process will exit.
RankReport unread_report{};             ///< That of a forked child.

Job start_alone() {
    Job alone{.secret = draw_random<decltype(Job::secret)>(), .memory = create_job_memory(1, false)};
    alone.id = alone.memory.page->id;
    return alone;
}

Job join() {
    // Ours comes first, because it may have been started by another.
    std::optional<Job> launched = join_own_launcher();
    if (!launched) launched = join_foreign_launcher();
    Job joined = launched ? std::move(*launched) : start_alone();
    const auto& machines = joined.machines;
    const auto local_rank = machines.empty()
                                ? joined.rank
                                : std::count(machines.begin(), machines.begin() + joined.rank, machines[joined.rank]);
    own_report = &joined.memory.page->report(static_cast<int>(local_rank));
    own_report->pid = getpid();
    watching_launcher = joined.launcher.get();
    set_speaker(joined.rank);
    return joined;
}

/// A program that uses only sessions may always open another, so its launcher is told as late as this.
[[gnu::destructor]] void leave_at_exit() {
    const bool is_rank = own_report != nullptr && own_report->pid == getpid();  // A forked child is not.
    if (is_rank) leave_launcher();
}

void say_last_words(std::string_view why, bool cut_off) {
    const bool debugged = own_report != nullptr && own_report->debugged && own_report->pid == getpid();
    try {
        const LastWords words{std::string(why), in_call_of_program() && !cut_off ? place_of_caller() : CodePlace{},
                              cut_off};
        if (debugged || !tell_launcher(Topic::last_words, encoded(words))) print_line(words.spelled());
    } catch (const std::bad_alloc&) {
        write_all(STDERR_FILENO, why);
    }
    if (debugged) static_cast<void>(std::raise(SIGTRAP));  // So that gdb stops with the failing call on the stack.
}

/// Saying why takes the C library's locks, which a signal handler's own thread may hold. So the kernel sets a limit.
void end_soon_in_any_case() {
    sigevent kill_self{};
    kill_self.sigev_notify = SIGEV_SIGNAL;
    kill_self.sigev_signo = SIGKILL;
    const itimerspec limit{.it_interval = {}, .it_value = {.tv_sec = 10, .tv_nsec = 0}};
    timer_t timer{};
    if (timer_create(CLOCK_MONOTONIC, &kill_self, &timer) == 0) timer_settime(timer, 0, &limit, nullptr);
}

}  // namespace

const Job& job() {
    static Immortal<Job> joined(join());
    return *joined;
}

void report_phase(RankReport::Phase phase) { own_report->phase = phase; }

void leave_launcher() {
    if (watching_launcher == nullptr || own_report->phase != RankReport::Phase::finished) return;
    std::exchange(watching_launcher, nullptr)->leave();
}

void leave_job_to_parent() {
    own_report = &unread_report;
    watching_launcher = nullptr;
}

bool in_forked_child() { return own_report == &unread_report; }

void abort_job(int status, std::string_view why, RankReport::Phase phase) {
    if (own_report == nullptr || !own_report->debugged) end_soon_in_any_case();
    __fsetlocking(stdin, FSETLOCKING_BYCALLER);  // Or flushing would wait for a thread that is waiting for input.
    static_cast<void>(std::fflush(nullptr));
    say_last_words(why, phase == RankReport::Phase::cut_off);
    // Only the low byte of a status survives, and an abort must not look like success unless the program asks for that.
    if (status != 0 && (status & 0xff) == 0) status = 1;
    if (own_report != nullptr) {
        own_report->abort_status = status & 0xff;
        report_phase(phase);
    }
    if (watching_launcher != nullptr) watching_launcher->abort(status & 0xff);
    _exit(status);
}

}  // namespace chorus
