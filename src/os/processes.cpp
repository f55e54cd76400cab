#include "os/processes.hpp"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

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
    constexpr std::size_t flags = 6;
    constexpr int pf_exiting = 4;
    return ProcessStatus{.pid = pid,
                         .parent = static_cast<pid_t>(parse_integer(fields.at(1)).value_or(0)),
                         .name = line.substr(name_begin, name_end - name_begin),
                         .ended = fields.at(0) == "Z" && fields.at(threads) == "1",
                         .exiting = (parse_integer(fields.at(flags)).value_or(0) & pf_exiting) != 0,
                         .state = fields.at(0).at(0),
                         .threads = static_cast<int>(parse_integer(fields.at(threads)).value_or(0))};
}

std::vector<ProcessStatus> processes_in(const std::string& folder) {
    std::vector<ProcessStatus> all;
    DIR* entries = opendir(folder.c_str());
    if (entries == nullptr) return all;
    while (const dirent* entry = readdir(entries)) {
        const auto pid = parse_integer(entry->d_name);
        if (auto status = pid ? status_of_process(static_cast<pid_t>(*pid)) : std::nullopt) all.push_back(*status);
    }
    closedir(entries);
    return all;
}

std::optional<std::string> executable_of(pid_t pid) {
    std::array<char, PATH_MAX> path{};
    if (readlink(text("/proc/{}/exe", pid).c_str(), path.data(), path.size() - 1) < 0) return std::nullopt;
    return path.data();
}

std::vector<OpenFile> open_files_of(pid_t pid) {
    std::vector<OpenFile> files;
    DIR* folder = opendir(text("/proc/{}/fd", pid).c_str());
    if (folder == nullptr) return files;
    while (const dirent* entry = readdir(folder)) {
        std::array<char, PATH_MAX> name{};
        if (readlinkat(dirfd(folder), entry->d_name, name.data(), name.size() - 1) < 0) continue;
        files.push_back({static_cast<int>(parse_integer(entry->d_name).value_or(-1)), name.data()});
    }
    closedir(folder);
    return files;
}

std::string field_of_process(pid_t pid, std::string_view file, std::string_view name) {
    const std::string content = read_file(text("/proc/{}/{}", pid, file)).value_or("");
    const std::string start = text("{}:", name);
    for (const std::string_view line : split(content, '\n')) {
        if (line.starts_with(start)) return std::string(trimmed(line.substr(start.size())));
    }
    return {};
}

int own_thread_count() {
    // Not by our pid, because /proc may belong to another namespace.
    struct stat tasks{};
    return stat("/proc/self/task", &tasks) == 0 ? static_cast<int>(tasks.st_nlink) - 2 : 0;
}

bool is_running(pid_t pid) {
    const auto status = status_of_process(pid);
    if (!status || !status->exiting) return status.has_value();
    return !std::ranges::all_of(processes_in(text("/proc/{}/task", pid)), &ProcessStatus::exiting);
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
    // The bound is for a /proc whose numbers lead in a circle.
    for (int steps = 0; steps < 4096 && pid != ancestor && pid > 1; ++steps)
        pid = status_of_process(pid).value_or(ProcessStatus{}).parent;
    return pid == ancestor;
}

}  // namespace chorus
