// Other processes of this machine, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace chorus {

struct ProcessStatus {
    pid_t pid;
    pid_t parent;
    std::string name;
    bool ended;  ///< It only waits to be reaped.
    char state;  ///< The letter that ps shows.
    int threads;
};

std::optional<ProcessStatus> status_of_process(pid_t pid);

bool is_running(pid_t pid);

/// 0 if /proc does not say.
int own_thread_count();

/// Whether `ancestor` is this process's parent, or its parent's, and so on.
bool descends_from(pid_t ancestor);

}  // namespace chorus
