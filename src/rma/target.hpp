// The target's side: acting on the frames of origins that cannot reach its memory or its epoch lock.
#pragma once

#include "rma/window.hpp"

namespace chorus::rma {

/// Releases an epoch lock that this process can see, and wakes those that see it too.
void release_and_ring(const Window& window, EpochLock& lock, LockType type);

/// Answers the applicants whose turn has come.
void review_applicants(Window& window);

}  // namespace chorus::rma
