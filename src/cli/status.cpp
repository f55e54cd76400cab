// `chorus status`: asks the user's mpiexecs on this machine what their ranks are doing.
#include <poll.h>

#include <algorithm>
#include <map>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "os/local_socket.hpp"
#include "os/processes.hpp"
#include "runtime/status_socket.hpp"

namespace chorus::cli {
namespace {

/// Longer than mpiexec waits for its ranks.
constexpr Nanoseconds patience = 20 * second;

struct RunningJob {
    pid_t pid;    ///< The process that the user started,
    pid_t child;  ///< and its child.
    Descriptor connection;
};

/// By the names of their sockets. Anybody can make such a name; connecting checks who did.
std::map<std::string, RunningJob> listed_jobs() {
    const std::optional<std::string> sockets = read_file("/proc/net/unix");
    if (!sockets) fail_system("read /proc/net/unix");
    const std::string prefix = status_socket_prefix();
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

std::vector<RunningJob> call_jobs(Words wanted) {
    std::vector<RunningJob> called;
    const auto is_named = [](const RunningJob& job, std::string_view word) {
        return parse_integer(word) == job.pid || parse_integer(word) == job.child;
    };
    for (auto& [name, job] : listed_jobs()) {
        bool chosen = wanted.empty();
        for (const std::string_view word : wanted) chosen |= is_named(job, word);
        if (chosen) job.connection = connect_locally(name, false);
        if (job.connection) called.push_back(std::move(job));
    }
    for (const std::string_view word : wanted) {
        if (!parse_integer(word))
            fail(Err::arg, "status takes the process numbers of mpiexecs, and '{}' is not one", word);
        if (std::ranges::none_of(called, [&](const RunningJob& job) { return is_named(job, word); }))
            fail(Err::arg, "process {} is not an mpiexec of yours with a running job", word);
    }
    std::ranges::sort(called, {}, &RunningJob::pid);
    return called;
}

std::string answer_of(const RunningJob& job, Nanoseconds deadline) {
    for (const pid_t pid : {job.pid, job.child}) {
        if (const auto process = status_of_process(pid); process && process->state == 'T')
            return text("job {}: stopped\n", job.pid);
    }
    pollfd answered{.fd = *job.connection, .events = POLLIN};
    poll(&answered, 1, static_cast<int>(std::max<Nanoseconds>(deadline - now(), 0) / millisecond));
    const std::optional<LocalMessage> message = receive_locally(*job.connection, false);
    if (!message) return text("job {}: {}\n", job.pid, errno == EAGAIN ? "mpiexec does not answer" : "ended");
    const std::optional<std::string> page = read_file(text("/proc/self/fd/{}", *message->attached));
    if (!page) fail_system(text("read the answer of job {}", job.pid));
    return *page;
}

}  // namespace

void status(Words words) {
    const std::vector<RunningJob> jobs = call_jobs(words);
    if (jobs.empty()) print("You have no job that was started on this machine.\n");
    const Nanoseconds deadline = now() + patience;
    for (const RunningJob& job : jobs) print((&job != jobs.data() ? "\n" : "") + answer_of(job, deadline));
}

}  // namespace chorus::cli
