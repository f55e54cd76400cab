// Binding and unbinding a rank that mpiexec has put on one CPU with others.
#pragma once

#include <vector>

#include "base/clock.hpp"
#include "runtime/job.hpp"

namespace chorus {

/// Ranks that talk often take turns best where mpiexec has put them. Ranks that compute for long seldom do equal work,
/// and would leave some CPUs idle, so those are unbound until they talk often again. In between are pipelines, whose
/// ranks compute briefly, one after another. Those leave a CPU idle while neighbours share one, so they are dealt out
/// in turn.
class Rebinder : Pinned {
public:
    explicit Rebinder(const Job& job) : job_(job) {}

    /// As Platform::review_placement.
    void review(Nanoseconds time, Count waits, Count yields) {
        if (time >= next_review_ || is_apart(time) != apart_) [[unlikely]]
            reconsider(time, waits, yields);
    }

    /// Binds the calling thread again, and unbinds none from now on, so that what a program learns of its place stays
    /// true.
    void stop();

private:
    [[nodiscard]] bool is_apart(Nanoseconds time) const {
        return time < job_.memory.page->neighbours_apart_until.load(std::memory_order_relaxed);
    }
    void reconsider(Nanoseconds time, Count waits, Count yields);
    void judge_for_node(Nanoseconds time, Nanoseconds used, Count waits, Count yields);
    void move_to(int place);

    const Job& job_;
    Nanoseconds next_review_ = 0;
    Nanoseconds used_before_ = 0;  ///< The process's CPU time at the last decision.
    Count waits_before_ = 0;       ///< How many waits it had begun by then.
    Count yields_before_ = 0;
    Nanoseconds time_apart_ = 0;  ///< How long the ranks were last to stay so.
    bool idled_ = false;          ///< Before the last decision.
    bool apart_ = false;          ///< What is_apart() said at the last review.
    std::atomic<int> home_ = 0;   ///< The CPU of a thread that is bound. It is set before any moves.
    std::atomic<bool> stopped_ = false;
};

}  // namespace chorus
