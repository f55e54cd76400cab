// Leaving no process of a failed job behind, even after SIGKILL. mpiexec is two processes: the keeper, which the user
// started and which only passes signals on, and its child, which does the work. Both adopt orphans, so whichever of
// them outlives the other can still find every process of the job.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "launcher/common/signals.hpp"
#include "launcher/processes/endings.hpp"
#include "os/processes.hpp"

namespace chorus::launcher {

inline constexpr int keeper_died_signal = SIGPWR;

struct Outcome {
    int status;
    bool spares_descendants = false;
};

/// Runs `work` in a child with handled_signals() blocked, kills what that does not spare, and exits with its status.
[[noreturn]] void run_kept(const std::function<Outcome()>& work, const std::function<void()>& on_call = {});

/// In that child: has the keeper run `on_call`.
void call_keeper();

/// In that child: as fork, but the new process is the keeper's. A checkpoint takes in all of the child's descendants,
/// so what is no part of the job's programs has to be started this way.
pid_t fork_sibling();

/// In that child: the pipe on which the keeper tells of the ends of those.
int endings_of_siblings();

const sigset_t& handled_signals();

/// In a new child: undoes what run_kept did to the signal mask and the limit on descriptors.
void restore_inheritance();

/// Zombies included.
std::vector<ProcessStatus> descendants_of(std::span<const pid_t> roots);
std::vector<ProcessStatus> own_descendants();
void signal_descendants(int signal);

}  // namespace chorus::launcher
