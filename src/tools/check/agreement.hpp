// Whether the ranks of a collective agree on what it is. One small allreduce ahead of it tells all of them.
#pragma once

#include "tools/collective_call.hpp"

namespace chorus::tools {

/// If `blocking`, returns only when every rank has come, and not at all if the collective would go wrong.
/// `assertions` are the words for those that a fence has, of the ones that all ranks must share.
void check_collective(Comm& comm, const CollectiveCall& call, bool blocking, const char* assertions = nullptr);

/// Only then are all of its ranks sure to be checked.
bool all_of_this_job(const Comm& comm);

/// Collective over an intracommunicator. False if that includes another job.
bool holds_on_all_ranks(Comm& comm, bool holds);

}  // namespace chorus::tools
