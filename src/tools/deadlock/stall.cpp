#include "tools/deadlock/stall.hpp"

#include "base/encoding.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"
#include "runtime/reports.hpp"
#include "tools/deadlock/waits.hpp"

namespace chorus::tools {
namespace {

struct ThreadStall {
    Nanoseconds since;
    std::uint32_t seen;      ///< The latest question that the thread had seen before a poll of this stall.
    std::uint32_t answered;  ///< The latest whose answer it has added to.
    bool stalled;
    bool answered_stalled;  ///< It did that during this stall.
    bool user_told;         ///< Of this stall.
};
[[gnu::tls_model("initial-exec")]] thread_local constinit ThreadStall this_thread{};

void tell_user(const WaitingCall& wait) {
    this_thread.user_told = true;
    if (wait.call.empty()) return;
    std::string report = text("blocked for {:g}s in {}", static_cast<double>(parameter("stall_report").number) / second,
                              call_in_words(wait));
    for (const std::string& line : needs_in_words(wait)) report += "\n    " + line;
    say(report + callers_in_lines(wait.stack, "    "));
}

}  // namespace

StallReporter::StallReporter(Worker& worker) : worker_(worker), report_after_(parameter("stall_report").number) {
    worker.job.state->doorbell = worker.shm.doorbell_offset();
}

void StallReporter::note_activity() {
    ++activity;
    worker_.job.state->stall.store(stalled_threads_ > 0 ? activity : 0, std::memory_order_relaxed);
}

void StallReporter::begin_stall() {
    if (this_thread.stalled) return;
    this_thread = {.since = report_after_ > 0 ? worker_.platform.now() : 0, .stalled = true};
    ++stalled_threads_;
    note_activity();
}

void StallReporter::end_stall() {
    if (!std::exchange(this_thread.stalled, false)) return;
    --stalled_threads_;
    note_activity();
    if (!draft_) return;
    if (std::exchange(this_thread.answered_stalled, false) && this_thread.answered == draft_->question)
        --stalled_in_draft_;
    send_if_complete();
}

StallObserver::Duty StallReporter::duty(bool stalled) {
    if (!stalled) end_stall();  // This may be a callback, which a stalled wait has begun to run.
    const std::uint32_t question = worker_.job.state->question;
    if (this_thread.answered == question) return Duty::none;
    const bool is_new = std::exchange(this_thread.seen, question) != question;
    return is_new && stalled ? Duty::poll_again : Duty::answer;
}

Nanoseconds StallReporter::time_to_report() {
    if (report_after_ == 0 || this_thread.user_told || !this_thread.stalled) return 0;
    const Nanoseconds left = report_after_ - (worker_.platform.now() - this_thread.since);
    return left > 0 ? left : -1;
}

void StallReporter::report(Subject subject) noexcept {
    const bool to_launcher = this_thread.seen > answered && this_thread.seen != this_thread.answered;
    try {
        WaitingCall wait = describe_wait(worker_, subject);
        if (to_launcher) {
            add_to_draft(std::move(wait));
            send_if_complete();
        } else {
            tell_user(wait);
        }
    } catch (const std::exception&) {
        // Memory has run out. It is safe not to answer, because mpiexec declares no deadlock without every answer.
        this_thread.user_told = true;
        answered = worker_.job.state->question;
    }
}

void StallReporter::add_to_draft(WaitingCall wait) {
    if (!draft_ || draft_->question != this_thread.seen) {
        draft_ = RankAnswer{.question = this_thread.seen};
        stalled_in_draft_ = 0;
    }
    if (!wait.call.empty()) draft_->waits.push_back(std::move(wait));
    this_thread.answered = this_thread.seen;
    this_thread.answered_stalled = this_thread.stalled;
    if (this_thread.stalled) ++stalled_in_draft_;
}

void StallReporter::send_if_complete() noexcept {
    if (!draft_ || stalled_in_draft_ < stalled_threads_) return;
    RankAnswer answer = std::move(*draft_);
    draft_.reset();
    answered = answer.question;
    try {
        describe_rank(worker_, answer, stalled_threads_);
        answer.stall = worker_.job.state->stall;
        answer.balance = worker_.job.state->balance;
        answer.empty_tests = worker_.job.state->empty_tests;
        answer.cpu_time = now(CLOCK_PROCESS_CPUTIME_ID);
        report_to_launcher(Topic::answer, encoded(std::move(answer)));
    } catch (const std::exception&) {
        return;  // As in report().
    }
}

}  // namespace chorus::tools
