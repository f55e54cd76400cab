#include "runtime/job.hpp"

#include <stdio_ext.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>

#include "base/encoding.hpp"
#include "process/call_stack.hpp"
#include "process/log.hpp"
#include "process/process.hpp"
#include "runtime/last_words.hpp"
#include "runtime/reports.hpp"

namespace chorus {
namespace {

/// False before it has joined a job, and in a forked child.
bool is_a_rank() { return process.job != nullptr && process.job->state->pid == getpid(); }

bool is_debugged() { return is_a_rank() && process.job->state->debugged; }

/// Null if there is none, or if it must be told nothing more.
Launcher* listening_launcher() {
    const Job* job = process.job;
    return job != nullptr && !job->forked && !job->left_launcher ? job->launcher.get() : nullptr;
}

/// A program that uses only sessions may always open another, so its launcher is told as late as this.
[[gnu::destructor]] void leave_at_exit() {
    if (is_a_rank()) leave_launcher();
}

void say_last_words(std::string_view why, bool cut_off, bool name_caller) {
    const bool debugged = is_debugged();
    try {
        const LastWords words{std::string(why), name_caller && !cut_off ? stack_of_caller() : CallStack{}, cut_off};
        if (debugged || !report_to_launcher(Topic::last_words, encoded(words))) print_line(words.spelled());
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

void report_phase(RankState::Phase phase) { process.job->state->phase = phase; }

void leave_launcher() {
    Launcher* launcher = listening_launcher();
    if (launcher == nullptr || process.job->state->phase != RankState::Phase::finished) return;
    process.job->left_launcher = true;
    launcher->leave();
}

void leave_job_to_parent() {
    if (process.job == nullptr || std::exchange(process.job->forked, true)) return;
    process.job->state = new RankState{};  // Nobody reads this one.
}

void abort_job(int status, std::string_view why, RankState::Phase phase, bool name_caller) {
    if (!is_debugged()) end_soon_in_any_case();
    __fsetlocking(stdin, FSETLOCKING_BYCALLER);  // Or flushing would wait for a thread that is waiting for input.
    static_cast<void>(std::fflush(nullptr));
    say_last_words(why, phase == RankState::Phase::cut_off, name_caller);
    // Only the low byte of a status survives, and an abort must not look like success unless the program asks for that.
    if (status != 0 && (status & 0xff) == 0) status = 1;
    if (process.job != nullptr) {
        process.job->state->abort_status = status & 0xff;
        report_phase(phase);
    }
    if (Launcher* launcher = listening_launcher()) launcher->abort(status & 0xff);
    _exit(status);
}

}  // namespace chorus
