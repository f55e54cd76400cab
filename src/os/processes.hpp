// Other processes of this machine, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace chorus {

struct ProcessStatus {
    pid_t pid;
    pid_t parent;
    std::string name;
    bool ended;    ///< It only waits to be reaped.
    bool exiting;  ///< Its main thread has begun to exit, or has done so.
    char state;    ///< The letter that ps shows.
    int threads;
};

std::optional<ProcessStatus> status_of_process(pid_t pid);

/// All processes if `folder` is /proc, or the threads of one if it is that one's task folder.
std::vector<ProcessStatus> processes_in(const std::string& folder);

/// False from when all its threads have begun to exit. That is before its files close, and it ends only after that.
bool is_running(pid_t pid);

std::optional<std::string> executable_of(pid_t pid);

struct OpenFile {
    int number;
    std::string name;  ///< As /proc gives it, such as "pipe:[4711]".
};

std::vector<OpenFile> open_files_of(pid_t pid);

/// The value in the line "name: value" of one of a process's files, such as `status`. Empty if there is none.
std::string field_of_process(pid_t pid, std::string_view file, std::string_view name);

/// 0 if /proc does not say.
int own_thread_count();

/// This process's parent, its parent, and so on, short of the first process.
std::vector<pid_t> own_ancestors();

/// Whether `ancestor` is this process's parent, or its parent's, and so on.
bool descends_from(pid_t ancestor);

}  // namespace chorus
