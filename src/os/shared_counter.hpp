// A number in shared memory that only rises, and that processes can wait for.
#pragma once

#include <atomic>

namespace chorus {

struct SharedCounter {
    /// Returns the sum.
    int add(int step);
    void await(int least) const;

    std::atomic<int> value;
};

}  // namespace chorus
