// Counting and timing this rank's calls, for `mpiexec --profile` and `--trace`.
#pragma once

#include "engine/progress/call.hpp"
#include "tools/collective_call.hpp"

namespace chorus::tools {

void start_recording(bool profile, bool trace);

/// Counts the time in which a call has nothing to do, which is what a profile calls waiting.
IdleObserver& idle_time_counter();

/// Whether this rank has the thread of last_records.hpp.
bool has_recording_thread();

void begin_call(const Call& call);
void end_call(const Call& call);

// What the call in progress does.
void record_message(const Comm& comm, PeerId to, Count bytes);
void record_access(PeerId target, Count written, Count read);
void record_collective(const Comm& comm, const CollectiveCall& call, Count bytes);
void record_algorithm(const Comm& comm, const AnyCatalog& operation, const Algorithm& algorithm, Count bytes);

/// Sends mpiexec what has been recorded.
void report_profile();

}  // namespace chorus::tools
