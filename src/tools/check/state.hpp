// What `mpiexec --check` keeps about the whole process: its handles, its memory, and the findings so far.
#pragma once

#include <pthread.h>

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "tools/check/collective_buffers.hpp"
#include "tools/check/exposed_memory.hpp"
#include "tools/check/leftovers.hpp"
#include "tools/check/suppression.hpp"
#include "tools/check/window_state.hpp"

namespace chorus::tools {

struct CheckState {
    /// Numbers are reused, so this does not grow with the number of handles ever made.
    std::unordered_map<Number, HandleOrigin> origins;

    struct {
        BufferClaim::Index receives, origins, results;
    } claims;
    std::unordered_set<std::uint64_t> layouts_without_overlap;  ///< Their hashes.

    std::map<Context, WindowState> windows;
    ExposedMemory exposed;

    std::vector<std::unique_ptr<BufferGuard>> guards;

    /// From when a thread's call notes its buffers until it has made its request. It may run a reduction operation in
    /// between, and so let other threads in.
    std::map<pthread_t, std::unique_ptr<BufferGuard>> noted_guards;

    Suppressions suppressions;
    std::unordered_map<const Site*, bool> sends_may_buffer;  ///< What those say about each site that has sent.

    // What has been reported already.
    std::set<std::string> findings;
    std::set<std::uint64_t> collectives;
};

}  // namespace chorus::tools
