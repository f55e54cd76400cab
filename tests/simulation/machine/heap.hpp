// Counting each rank's heap. The simulator replaces operator new, and charges every block to the rank that is running.
#pragma once

#include <utility>

#include "base/basics.hpp"

namespace chorus::simulation {

struct HeapUse {
    Count now = 0;
    Count peak = 0;
};

inline constexpr Rank nobody = -1;

/// Who pays for new blocks.
inline Rank charged_rank = nobody;

HeapUse& heap_of(Rank rank);

/// Starts the ranks' counts from zero. Older blocks are nobody's from now on.
void reset_heaps(int ranks);

/// While one lives, new blocks are the simulator's own. The thread must not pause meanwhile.
class Uncharged : Pinned {
public:
    Uncharged() = default;
    ~Uncharged() { charged_rank = outer_; }

private:
    Rank outer_ = std::exchange(charged_rank, nobody);
};

}  // namespace chorus::simulation
