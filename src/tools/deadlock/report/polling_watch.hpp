// Notices a job whose ranks only poll, or are blocked, while nothing moves. That proves nothing, because a rank that
// polls may give up at any time, so it is only ever a possible deadlock.
//
// Hosts say when their ranks have done nothing else in MPI. But a rank may be computing, with a test now and then. So
// the ranks are asked twice, and the CPU time that they use between the answers is set against their tests.
#pragma once

#include "tools/deadlock/report/inquiry.hpp"

namespace chorus::launcher {

/// Whether some rank has only polled between two rounds that are `apart`, and the rest have been blocked or gone.
bool only_polls(const Snapshot& earlier, const Snapshot& later, Nanoseconds apart);

class PollingWatch : Pinned {
public:
    /// `report` is called once at most, when the job has been so for `patience`; 0 is never.
    PollingWatch(EventLoop& loop, Inquiry& inquiry, Nanoseconds patience, Inquiry::Recipient report)
        : loop_(loop), inquiry_(inquiry), patience_(patience), report_(std::move(report)) {}

    /// Of all hosts together.
    void hear(Quiescence quiescence);

    void stop();

private:
    /// Calls `recipient` unless the ranks stir before that.
    void ask_after(Nanoseconds pause, Inquiry::Recipient recipient);
    void look_after(Nanoseconds pause);

    EventLoop& loop_;
    Inquiry& inquiry_;
    Nanoseconds patience_;
    Inquiry::Recipient report_;
    std::optional<Nanoseconds> idle_since_;
    Alarm next_question_;
};

}  // namespace chorus::launcher
