// Finding the user's running jobs on this machine, by the local sockets of their mpiexecs.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "os/descriptor.hpp"

namespace chorus::cli {

struct RunningJob {
    pid_t pid;    ///< The process that the user started,
    pid_t child;  ///< and its child.
    Descriptor connection;
};

/// Connects to the sockets whose names begin with `prefix`: those of the `wanted` process numbers, or all if there are
/// none. Fails, in the name of the `command`, if one has no job.
std::vector<RunningJob> call_jobs(std::string_view command, const std::string& prefix, Words wanted);

/// As by Ctrl-Z, so that it would not answer.
bool is_stopped(const RunningJob& job);

}  // namespace chorus::cli
