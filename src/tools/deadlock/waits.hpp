// Describing what a rank waits for, in terms of communicators and ranks.
#pragma once

#include "engine/worker.hpp"
#include "tools/deadlock/answer.hpp"

namespace chorus::tools {

/// Of the calling thread. It names no call if that is one of the library's own threads.
WaitingCall describe_wait(const Worker& worker, Subject subject);

/// Adds what is not about any one thread: why the rank might go on unaided, its collectives and its unreceived
/// messages.
void describe_rank(Worker& worker, RankAnswer& answer, int stalled_threads);

}  // namespace chorus::tools
