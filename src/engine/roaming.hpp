// Whether a rank that shares a CPU with others stays on it.
#pragma once

#include <vector>

#include "base/basics.hpp"
#include "base/clock.hpp"

namespace chorus {

/// Ranks that talk often take turns best where mpiexec has put them. Ranks that compute for long seldom do equal work,
/// and would leave some CPUs idle, so the kernel may move those until they talk often again.
class Roaming {
public:
    void note_wait() { ++waits_; }

    void review(Nanoseconds time) {
        if (time >= next_review_) [[unlikely]]
            reconsider(time);
    }

    /// Ends roaming for good, so that what a program learns of its place stays true. Gives the calling thread's CPUs.
    static std::vector<int> settle();

private:
    void reconsider(Nanoseconds time);

    Nanoseconds next_review_ = 0;
    Nanoseconds used_before_ = 0;  ///< The process's CPU time when `waits_` was zero.
    Count waits_ = 0;
};

}  // namespace chorus
