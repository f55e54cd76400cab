// CRIU saves one tree of processes, and ranks that share memory must be in the same tree. So the root of a host's
// images is the ranks' parent: the process of mpiexec, or of its agent, that has started them. For as long as CRIU
// works, that process leaves its descriptors with a sibling. It then takes them back, and goes on.
//
// Restored, the same process has no more to do with the job than to be the ranks' parent. As their shepherd, it tells
// the new mpiexec through a pipe when one ends, or has news. Later checkpoints have the shepherd as their root.
#pragma once

#include <functional>

#include "launcher/processes/child.hpp"
#include "launcher/processes/signal_watch.hpp"
#include "runtime/job_page.hpp"

namespace chorus::launcher {

/// What the root keeps open. It writes an Ending to the pipe for each child, and one with no pid for news.
struct ShepherdFiles {
    int pipe;
    int memory;
    int directory;
    auto fields() { return std::tie(pipe, memory, directory); }
};

/// Runs `save` in a sibling of this process, and says whether it has worked. With `as_root`, this process meanwhile has
/// no descriptors but those, and never returns from here when it is restored.
/// `pipe` is to a child. The sibling holds its far end, as the new mpiexec will.
bool save_from_outside(JobPage& page, Pipe pipe, const ShepherdFiles* as_root, const std::function<bool()>& save);

void close_descriptors_but(const std::vector<int>& kept);

}  // namespace chorus::launcher
