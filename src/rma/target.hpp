// The target's side: acting on the frames of origins that cannot reach its memory or its epoch lock.
#pragma once

#include "rma/window.hpp"

namespace chorus::rma {

/// After a release, wakes those that see the lock and wait for it.
void ring_watchers(const Window& window, const EpochLock& lock);

/// Answers the applicants whose turn has come.
void review_applicants(Window& window);

}  // namespace chorus::rma
