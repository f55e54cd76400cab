// `chorus checkpoint` and `chorus restart`. mpiexec does the work of both.
#include <unistd.h>

#include "base/error.hpp"
#include "cli/jobs.hpp"
#include "launcher/checkpoint/folder.hpp"
#include "os/installation.hpp"
#include "os/local_socket.hpp"
#include "os/system.hpp"
#include "runtime/status_socket.hpp"

namespace chorus::cli {

void checkpoint(Words words) {
    std::vector<std::string_view> rest(words.begin(), words.end());
    const bool stops = std::erase(rest, "--stop") > 0;
    if (rest.size() != 2 || rest[1].empty() || rest[1].starts_with('-'))
        fail(Err::arg, "checkpoint takes the process number of an mpiexec, and a folder; see chorus --help");
    const std::string request = (stops ? and_stop : and_go_on) + absolute(std::string(rest[1]));
    if (request.size() > LocalMessage::longest)
        fail(Err::arg, "the folder's path is longer than {} bytes, which is the limit", LocalMessage::longest - 1);

    const std::vector<RunningJob> jobs = call_jobs("checkpoint", checkpoint_socket_prefix(), std::span(rest).first(1));
    const RunningJob& job = jobs.front();
    if (is_stopped(job)) fail(Err::other, "job {} is stopped; continue it first", job.pid);
    const auto answer = send_locally(*job.connection, request) ? receive_locally(*job.connection) : std::nullopt;
    if (!answer) fail(Err::other, "job {} has ended before its checkpoint was complete", job.pid);
    if (answer->bytes[0] != was_saved) fail(Err::other, "{}", answer->bytes.substr(1));
    print(answer->bytes.substr(1) + "\n");
}

void restart(Words words) {
    if (words.empty() || words.front().starts_with('-'))
        fail(Err::arg, "restart takes a checkpoint's folder, and then any flags for mpiexec; see chorus --help");
    std::vector<std::string> command{installation_folder().value_or("") + "/bin/mpiexec", "--restart"};
    command.insert(command.end(), words.begin(), words.end());
    execv(command.front().c_str(), pointers_to(command).data());
    fail_system(text("run {}", command.front()));
}

}  // namespace chorus::cli
