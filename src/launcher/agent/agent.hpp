// `mpiexec --agent`: runs the ranks of another host, on orders that come through standard input.
#pragma once

#include <csignal>

namespace chorus::launcher {

inline constexpr const char* agent_flag = "--agent";

/// The command that starts an agent ignores these, so that the link outlasts a signal to mpiexec's process group.
inline constexpr int shielded_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP};

[[noreturn]] void run_agent();

}  // namespace chorus::launcher
