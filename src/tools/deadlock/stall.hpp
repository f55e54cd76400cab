// A rank's side of the search for deadlocks: it marks itself as stalled on its way to sleep, and answers mpiexec's
// questions. report/deadlock_watch.hpp argues why the answers can be trusted.
#pragma once

#include <optional>

#include "engine/worker.hpp"
#include "tools/deadlock/answer.hpp"

namespace chorus::tools {

class StallReporter final : public StallObserver, Pinned {
public:
    /// Tells mpiexec where the worker's doorbell is, so that a question can wake it.
    explicit StallReporter(Worker& worker);

    void begin_stall() override;
    void end_stall() override;
    void note_activity() override;
    Duty duty(bool stalled) override;
    Nanoseconds time_to_report() override;
    void report(Subject subject) noexcept override;

private:
    void add_to_draft(WaitingCall wait);
    void send_if_complete() noexcept;

    Worker& worker_;
    const Nanoseconds report_after_;
    int stalled_threads_ = 0;

    /// The answer that the threads are putting together, and how many of the stalled ones have added to it.
    std::optional<RankAnswer> draft_;
    int stalled_in_draft_ = 0;
};

}  // namespace chorus::tools
