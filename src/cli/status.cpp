// `chorus status`: asks the user's mpiexecs on this machine what their ranks are doing.
#include <poll.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "cli/jobs.hpp"
#include "os/local_socket.hpp"
#include "runtime/status_socket.hpp"

namespace chorus::cli {
namespace {

/// Longer than mpiexec waits for its ranks.
constexpr Nanoseconds patience = 20 * second;

std::string answer_of(const RunningJob& job, Nanoseconds deadline) {
    if (is_stopped(job)) return text("job {}: stopped\n", job.pid);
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
    const std::vector<RunningJob> jobs = call_jobs("status", status_socket_prefix(), words);
    if (jobs.empty()) print("You have no job that was started on this machine.\n");
    const Nanoseconds deadline = now() + patience;
    for (const RunningJob& job : jobs) print((&job != jobs.data() ? "\n" : "") + answer_of(job, deadline));
}

}  // namespace chorus::cli
