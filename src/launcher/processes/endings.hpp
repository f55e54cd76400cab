// The ends of processes, as their parent finds them, and as it passes them on through a pipe.
#pragma once

#include <sys/types.h>

#include <functional>

namespace chorus::launcher {

struct Ending {
    pid_t pid;
    int status;  ///< As a shell gives it: 128 more than the signal, if there was one.
    int signal;
    bool spawned_job = false;  ///< It has failed, and was the mpiexec of one.
};

using EndingHandler = std::function<void(const Ending&)>;

/// Reports the children that have ended by now. Says whether any are left.
bool reap_children(const EndingHandler& handle);

/// Both say whether the pipe is still open. The reader's end does not block.
bool write_ending(int pipe, const Ending& ending);
bool read_endings(int pipe, const EndingHandler& handle);

}  // namespace chorus::launcher
