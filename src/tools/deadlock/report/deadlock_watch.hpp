// Decides whether the job is deadlocked. Clocks only say when to ask; the verdict rests on two rounds of answers, the
// second asked for when the first is complete. It is given if, in both, every rank has either exited or says that it
// is stalled in a wait, with the same stall number and balance and with no doubt, and if the balances add up to zero.
//
// Why no rank can then go on, however slow the machine is:
// - A stall number changes with whatever the rank does. So each rank did nothing between its two answers, and at the
//   moment between the rounds all were stalled at once. The first to act after that would need a cause that exists
//   already, and each possible one is ruled out.
// - Shared memory: a frame, room in an inbox, a flag in a collective's shared area, a window's lock. Its writer was
//   done before its own first answer. Every stalled thread checks its condition and polls after it has seen the second
//   question, so it would have found that, and acted. This holds whether or not a doorbell was rung for it.
// - A network. The balances count what has been handed to one and not delivered yet, and none of it is negative.
//   Frames that still wait at their sender are a doubt.
// - Another thread. Below MPI_THREAD_MULTIPLE none may call MPI while one is blocked in it; at that level it is a doubt
//   unless the kernel counts exactly as many threads as are stalled. The progress thread acts only on the causes above,
//   and changes the stall number when it does.
// - Anything outside the job is a doubt: a generalized request, file IO, an open port, a spawned or connected job, a
//   wait that has a time limit. If such work ends just before the first answer, the second poll finds its result.
// A process that is stopped, has not reached MPI_Init, or lives on after MPI_Finalize (it may open a session) gives no
// answer, and silence proves nothing. One that has exited can send nothing more; its last balance counts.
//
// In a fault-tolerant job, the news of a death reaches the ranks before any later question, so each has acted on it
// before it answers. It takes its traffic with the dead rank out of its balance, and that rank's own does not count.
// One that has exited may not have heard, so then only a balance of zero is trusted.
#pragma once

#include "launcher/common/verdict.hpp"
#include "tools/deadlock/report/polling_watch.hpp"

namespace chorus::launcher {

inline constexpr int status_deadlocked = 123;

/// Whether one round of answers is as the verdict needs it, and whether two are.
bool looks_deadlocked(const Snapshot& snapshot);
bool proves_deadlock(const Snapshot& earlier, const Snapshot& later);

class DeadlockWatch : Pinned {
public:
    /// A job that is `debugged` is not ended, and may be quiescent for as long as it likes.
    DeadlockWatch(EventLoop& loop, bool debugged, Inquiry& inquiry, Verdict& verdict, Console& console);

    /// Of all hosts together.
    void hear(Quiescence quiescence);

    /// For when no rank is left to ask.
    void stop() {
        looking_ = false;
        polling_watch_.stop();
    }

    /// Runs after the report of a deadlock, or of a possible one.
    std::function<void(bool proven)> after_report = [](bool /*proven*/) {};

private:
    void try_after(Nanoseconds pause);
    void take_first_round(const Snapshot& earlier);
    void declare(const Snapshot& snapshot);
    void leave_open(const Snapshot& snapshot);
    void report_possible(std::string_view doing, const Snapshot& snapshot);

    EventLoop& loop_;
    Inquiry& inquiry_;
    Verdict& verdict_;
    Console& console_;
    bool looking_;
    bool ends_job_;
    Nanoseconds possible_after_;  ///< 0 if that is not to be reported, or not again.

    std::optional<Nanoseconds> quiescent_since_;
    Alarm next_try_;
    bool asking_ = false;
    PollingWatch polling_watch_;
};

}  // namespace chorus::launcher
