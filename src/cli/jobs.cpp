#include "cli/jobs.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "os/local_socket.hpp"
#include "os/processes.hpp"

namespace chorus::cli {
namespace {

/// By the names of their sockets. Anybody can make such a name; connecting checks who did.
std::map<std::string, RunningJob> listed_jobs(const std::string& prefix) {
    const std::optional<std::string> sockets = read_file("/proc/net/unix");
    if (!sockets) fail_system("read /proc/net/unix");
    std::map<std::string, RunningJob> jobs;
    for (const std::string_view line : split(*sockets, '\n')) {
        const std::size_t start = line.find(" @chorus/" + prefix);
        if (start == std::string_view::npos) continue;
        const std::string_view name = line.substr(line.find(prefix, start));
        const auto parts = split(name.substr(prefix.size()), '/');
        const auto number = [&](std::size_t i) { return static_cast<pid_t>(parse_integer(parts[i]).value_or(0)); };
        if (parts.size() == 3) jobs.try_emplace(std::string(name), RunningJob{number(0), number(1)});
    }
    return jobs;
}

}  // namespace

std::vector<RunningJob> call_jobs(std::string_view command, const std::string& prefix, Words wanted) {
    std::vector<RunningJob> called;
    const auto is_named = [](const RunningJob& job, std::string_view word) {
        return parse_integer(word) == job.pid || parse_integer(word) == job.child;
    };
    for (auto& [name, job] : listed_jobs(prefix)) {
        bool chosen = wanted.empty();
        for (const std::string_view word : wanted) chosen |= is_named(job, word);
        if (chosen) job.connection = connect_locally(name, false);
        if (job.connection) called.push_back(std::move(job));
    }
    for (const std::string_view word : wanted) {
        if (!parse_integer(word))
            fail(Err::arg, "{} takes the process numbers of mpiexecs, and '{}' is not one", command, word);
        if (std::ranges::none_of(called, [&](const RunningJob& job) { return is_named(job, word); }))
            fail(Err::arg,
                 "process {} is not an mpiexec of yours with a running job; {} cannot reach a job under another "
                 "launcher, such as srun",
                 word, command);
    }
    std::ranges::sort(called, {}, &RunningJob::pid);
    return called;
}

bool is_stopped(const RunningJob& job) {
    return std::ranges::any_of(std::array{job.pid, job.child}, [](pid_t pid) {
        const auto process = status_of_process(pid);
        return process && process->state == 'T';
    });
}

}  // namespace chorus::cli
