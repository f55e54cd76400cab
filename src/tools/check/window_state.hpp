// What the check keeps about a window, besides its memory.
#pragma once

#include "tools/check/one_sided.hpp"
#include "tools/check/pending_accesses.hpp"

namespace chorus::tools {

struct WindowState {
    PendingAccesses accesses;
    const Site* unfenced = nullptr;  ///< The first access of the fence epoch that is open.
    const Site* no_locks = nullptr;  ///< The call by which all ranks have given that hint.

    // The calls that have opened the latest epochs. Those of a fence count only as exposure.
    const Site* access = nullptr;
    Assertions of_access;
    const Site* exposure = nullptr;
    Assertions of_exposure;

    std::vector<Rank> targets;  ///< Of MPI_Win_start, until they have been sent their logs.
    std::vector<Rank> origins;  ///< Of MPI_Win_post.
};

}  // namespace chorus::tools
