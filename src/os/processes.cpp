#include "os/processes.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "os/descriptor.hpp"

namespace chorus {

std::optional<ProcessStatus> status_of_process(pid_t pid) {
    // "pid (name) state parent ...", where the name may hold anything.
    const std::string line = read_file(text("/proc/{}/stat", pid)).value_or("");
    const std::size_t name_begin = line.find('(') + 1;
    const std::size_t name_end = line.rfind(") ");
    if (name_end == std::string::npos) return std::nullopt;
    const auto fields = split(std::string_view(line).substr(name_end + 2), ' ');
    constexpr std::size_t threads = 17;  // A process whose main thread has exited looks like a zombie too.
    return ProcessStatus{.pid = pid,
                         .parent = static_cast<pid_t>(parse_integer(fields.at(1)).value_or(0)),
                         .name = line.substr(name_begin, name_end - name_begin),
                         .ended = fields.at(0) == "Z" && fields.at(threads) == "1",
                         .state = fields.at(0).at(0),
                         .threads = static_cast<int>(parse_integer(fields.at(threads)).value_or(0))};
}

int own_thread_count() {
    // Not by our pid, because /proc may belong to another namespace.
    struct stat tasks{};
    return stat("/proc/self/task", &tasks) == 0 ? static_cast<int>(tasks.st_nlink) - 2 : 0;
}

bool is_running(pid_t pid) {
    const auto status = status_of_process(pid);
    return status && !status->ended;
}

std::vector<pid_t> own_ancestors() {
    std::vector<pid_t> ancestors;
    // /proc may belong to another namespace, whose numbers could lead in a circle.
    for (pid_t pid = getppid(); pid > 1 && std::ranges::count(ancestors, pid) == 0;
         pid = status_of_process(pid).value_or(ProcessStatus{}).parent)
        ancestors.push_back(pid);
    return ancestors;
}

bool descends_from(pid_t ancestor) {
    pid_t pid = getppid();
    while (pid != ancestor && pid > 1) pid = status_of_process(pid).value_or(ProcessStatus{}).parent;
    return pid == ancestor;
}

}  // namespace chorus
