// Waiting and testing with only a side's lock. Neither lasts long, because whatever the caller awaits may depend on
// another worker. They say that they have given up by leaving the call with the library lock.
#pragma once

#include "engine/progress/sleepers.hpp"

namespace chorus {

/// Says whether `done` holds. `more_frames` is as in wait_until().
bool wait_on_side(Predicate done, Count more_frames);

/// Catches up with what has arrived.
void test_on_side();

/// For a rank that may do nothing but send, under either lock. It has to hear of throttles and revocations, and move
/// the messages of its other communicators.
void poll_for_sender(Worker& worker);

}  // namespace chorus
