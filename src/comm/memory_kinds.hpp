// The kinds of memory that buffers may be in: whatever MPI, the system or CUDA has allocated.
#pragma once

#include "comm/comm.hpp"

namespace chorus {

inline constexpr const char* memory_kinds_key = "mpi_memory_alloc_kinds";

/// Whether CUDA's driver is loaded, or is where the loader would find it. Asking does not load it, but it
/// does let other threads into the library, and so do the two functions below that list kinds.
/// Programs often ask before their first CUDA call, so the answer cannot wait for that. Nor can it always be yes: some
/// take a yes for any vendor as leave to pass the buffers of whichever GPU they have.
bool cuda_supported();

/// What a session has when it is opened with these hints; with none, what the world has.
std::string memory_kinds_granted(const Hints& requested = {});

// A window or file does both of these with its own communicator.

/// Keeps the program's assertion, if there is one among `given`. One that names an unknown kind counts as none.
void note_memory_kinds(Comm& comm, const Hints& given);

void report_memory_kinds(const Comm& comm, Hints& in_use);

}  // namespace chorus
