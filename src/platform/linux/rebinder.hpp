// Binding and unbinding a rank that mpiexec has put on one CPU with others.
#pragma once

#include <vector>

#include "base/clock.hpp"
#include "runtime/job.hpp"

namespace chorus {

/// Ranks that talk often take turns best where mpiexec has put them. Ranks that compute for long seldom do equal work,
/// and would leave some CPUs idle, so those are unbound until they talk often again.
class Rebinder : Pinned {
public:
    explicit Rebinder(const Job& job) : job_(job) {}

    /// As Platform::review_placement.
    void review(Nanoseconds time, Count waits) {
        if (time >= next_review_) [[unlikely]]
            reconsider(time, waits);
    }

    /// Binds the calling thread again, and unbinds none from now on, so that what a program learns of its place stays
    /// true.
    void stop();

private:
    void reconsider(Nanoseconds time, Count waits);
    void move_to(int place);

    const Job& job_;
    Nanoseconds next_review_ = 0;
    Nanoseconds used_before_ = 0;  ///< The process's CPU time at the last decision.
    Count waits_before_ = 0;       ///< How many waits it had begun by then.
    std::atomic<int> home_ = 0;    ///< The CPU of a thread that is bound. It is set before any moves.
    std::atomic<bool> stopped_ = false;
};

}  // namespace chorus
