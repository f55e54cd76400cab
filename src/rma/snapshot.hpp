// Giving a forked child its own copy of memory that is shared, as the kernel does with memory that is private.
//
// The parent's pages are never moved, because its other threads, other ranks or a network card may be storing to them.
// Instead the child replaces its view with a copy, and the parent stays in fork() until the child needs the original
// no longer.
#pragma once

#include <sys/shm.h>

#include <atomic>
#include <span>
#include <vector>

#include "base/basics.hpp"

namespace chorus::rma {

/// Whole pages of the job's memory file, and where this process has mapped them.
struct FileExtent {
    std::byte* data;
    Count offset;
    Count size;
};

class Snapshots {
public:
    /// Tries what a later fork will need, since nothing can refuse it then. False if the system does not allow that.
    bool enable();

    // The three steps of pthread_atfork, once they are enabled. They serve one fork at a time.
    void before_fork();
    void await_child() const;
    void take(std::span<const FileExtent> shared);

    /// In a child, waits until its copy is complete. Until then, a child of its own would still see the first process.
    void finish() const;

private:
    bool attach();
    [[nodiscard]] shmatt_t processes_attached() const;
    void release_parent();
    bool copy_in_background(const std::vector<FileExtent>& extents);
    void replace_with_copies(std::span<const FileExtent> shared);

    // The parent learns that the child has finished from the number of processes that are attached to an empty System V
    // segment. The kernel counts the child in as part of the fork, and out when it detaches, runs another program or
    // dies. A pipe would not do: there may be no descriptor to spare, and a child may close all that it has inherited.
    // The segment lasts only for the fork, because CRIU saves no process that has one.
    bool enabled_ = false;
    int segment_ = -1;
    void* segment_address_ = nullptr;
    std::atomic<bool> still_copying_ = false;
};

}  // namespace chorus::rma
