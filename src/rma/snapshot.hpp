// Giving a forked child its own copy of memory that is shared, as the kernel does with memory that is private.
//
// The parent's pages are never moved, because its other threads, other ranks or a network card may be storing to them.
// Instead the child replaces its view with a copy, and the parent stays in fork() until the child needs the original
// no longer.
#pragma once

#include <span>

#include "base/basics.hpp"

namespace chorus::rma {

/// Whole pages of the job's memory file, and where this process has mapped them.
struct FileExtent {
    std::byte* data;
    Count offset;
    Count size;
};

/// Gets what a later fork will need, since nothing can refuse it then. False if the system does not allow that.
bool enable_snapshots();

// The three steps of pthread_atfork, for a process that has enabled snapshots. They serve one fork at a time.
void before_snapshot();
void await_snapshot();
void take_snapshot(std::span<const FileExtent> shared);

/// In a child, waits until its copy is complete. Until then, a child of its own would still see the first process.
void finish_snapshot();

}  // namespace chorus::rma
