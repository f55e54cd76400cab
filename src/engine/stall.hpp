// A rank's side of the search for deadlocks: it marks itself as stalled on its way to sleep, and answers mpiexec's
// questions. launcher/deadlock_watch.hpp argues why the answers can be trusted.
#pragma once

#include "base/clock.hpp"
#include "engine/needs.hpp"

namespace chorus {

struct RankAnswer;
struct WaitingCall;

/// These are about the calling thread, which holds the library lock.
class Stall {
public:
    static void set_up();

    /// Between these the thread only polls in vain and sleeps.
    static void begin();
    static void end();

    /// The process has done something, perhaps on a thread that has not stalled.
    static void note_activity();

    /// Whether mpiexec waits for this process's answer.
    static bool asked() { return own_report->question.load() != answered; }

    enum class Duty : std::uint8_t { none, poll_again, answer };

    /// For when it does. A stalled thread first looks at its condition and polls again, so that what it says is newer
    /// than the question.
    static Duty duty(bool stalled);

    /// How long the thread may sleep before it has to tell the user of its wait: 0 for ever, negative not at all.
    static Nanoseconds time_to_report();

    /// Answers, or tells the user, whichever is due.
    static void speak(Subject subject) noexcept;

    /// From the room that can see communicators and requests.
    struct Witness {
        WaitingCall (*describe_wait)(Subject);
        void (*describe_process)(RankAnswer&, int stalled_threads);
    };
    static inline Witness witness{};

private:
    static void send_if_complete() noexcept;

    static inline std::uint32_t answered = 0;
};

}  // namespace chorus
