#include "engine/stall.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>

#include "base/log.hpp"
#include "base/parameters.hpp"
#include "base/short_lock.hpp"
#include "boot/answer.hpp"
#include "boot/encoding.hpp"
#include "boot/letters.hpp"
#include "engine/progress.hpp"

namespace chorus {
namespace {

struct ThreadState {
    bool stalled;
    bool reported;  ///< The user has been told of this stall.
    Nanoseconds since;
    std::uint32_t heard;     ///< The latest question that it had seen before a poll of this stall.
    std::uint32_t spoke_to;  ///< The latest that it has said its part of.
    bool spoke_stalled;      ///< It said that during this stall.
};
[[gnu::tls_model("initial-exec")]] thread_local constinit ThreadState self{};

Nanoseconds report_after = 0;
std::uint64_t activity = 0;
int stalled_threads = 0;

/// The answer that the threads are putting together, and how many of the stalled ones have added to it.
RankAnswer* draft = nullptr;
int stalled_speakers = 0;

Immortal<std::map<const char*, Count>> reasons;  ///< How many there are of each.

void add_to_draft(WaitingCall wait) {
    if (draft == nullptr || draft->question != self.heard) {
        delete std::exchange(draft, new RankAnswer{.question = self.heard});
        stalled_speakers = 0;
    }
    if (!wait.call.empty()) draft->waits.push_back(std::move(wait));
    self.spoke_to = self.heard;
    self.spoke_stalled = self.stalled;
    stalled_speakers += self.stalled ? 1 : 0;
}

void tell_user(const WaitingCall& wait) {
    self.reported = true;
    if (wait.call.empty()) return;
    std::string report = text("blocked for {} in {}", parameter("stall_report").value, call_in_words(wait));
    for (const std::string& line : needs_in_words(wait)) report += "\n    " + line;
    say(report);
}

}  // namespace

void Stall::set_up() {
    report_after = parameter("stall_report").number;
    own_report->doorbell = shared_memory().own_place(0).station + Count{offsetof(Inbox::Control, doorbell)};
}

void Stall::note_activity() {
    own_report->stall.store(stalled_threads > 0 ? ++activity : 0, std::memory_order_relaxed);
}

void Stall::begin() {
    if (std::exchange(self.stalled, true)) return;
    self = {.stalled = true, .since = report_after > 0 ? now() : 0};
    ++stalled_threads;
    note_activity();
}

void Stall::end() {
    if (!std::exchange(self.stalled, false)) return;
    --stalled_threads;
    note_activity();
    if (draft == nullptr) return;
    if (std::exchange(self.spoke_stalled, false) && self.spoke_to == draft->question) --stalled_speakers;
    send_if_complete();
}

Stall::Duty Stall::duty(bool stalled) {
    if (!stalled) end();  // This may be a callback, which a stalled wait has begun to run.
    const std::uint32_t question = own_report->question;
    if (self.spoke_to == question) return Duty::none;
    return std::exchange(self.heard, question) != question && stalled ? Duty::poll_again : Duty::answer;
}

Nanoseconds Stall::time_to_report() {
    if (report_after == 0 || self.reported || !self.stalled) return 0;
    const Nanoseconds left = report_after - (now() - self.since);
    return left > 0 ? left : -1;
}

void Stall::speak(Subject subject) noexcept {
    const bool to_launcher = self.heard > answered && self.heard != self.spoke_to;
    try {
        WaitingCall wait = witness.describe_wait(subject);
        if (to_launcher) {
            add_to_draft(std::move(wait));
            send_if_complete();
        } else {
            tell_user(wait);
        }
    } catch (const std::exception&) {  // Out of memory. Silence proves nothing, so it is safe.
        self.reported = true;
        answered = own_report->question;
    }
}

void Stall::send_if_complete() noexcept {
    if (stalled_speakers < stalled_threads) return;
    const std::unique_ptr<RankAnswer> answer(std::exchange(draft, nullptr));
    answered = answer->question;
    try {
        witness.describe_process(*answer, stalled_threads);
        answer->stall = own_report->stall;
        answer->balance = own_report->balance;
        tell_launcher(Topic::answer, encoded(std::move(*answer)));
    } catch (const std::exception&) {
        return;  // As in speak().
    }
}

NoVerdict::NoVerdict(const char* reason) : reason_(reason) {
    const ShortLock lock;
    ++(*reasons)[reason];
}

NoVerdict::~NoVerdict() {
    const ShortLock lock;
    --(*reasons)[reason_];
}

const char* NoVerdict::reason_now() {
    const ShortLock lock;
    const auto live = std::ranges::find_if(*reasons, [](const auto& reason) { return reason.second > 0; });
    return live != reasons->end() ? live->first : nullptr;
}

}  // namespace chorus
