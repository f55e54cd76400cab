#include "dynamic/spawned_job.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

#include "construct/intercommunicators.hpp"
#include "dynamic/descriptor_wait.hpp"
#include "dynamic/state.hpp"
#include "engine/progress/wait.hpp"
#include "os/background_thread.hpp"
#include "os/installation.hpp"
#include "os/system.hpp"
#include "process/log.hpp"
#include "process/process.hpp"

namespace chorus {
namespace {

auto& on_record() { return process.dynamic->spawned; }

/// Then it may have been aborted while it was connected, which only its status will tell.
bool has_lost_a_process(std::uint64_t job) {
    const Worker& worker = *process.worker;
    return std::ranges::any_of(worker.endpoints.all(), [&](const auto& entry) {
        return entry.second.lost() && worker.peers.identity_of(entry.first).job == job;
    });
}

/// Ours, whichever the search path has.
std::string find_mpiexec() {
    const auto folder = installation_folder();
    if (!folder) fail(Err::spawn, "cannot find Chorus's library in /proc/self/maps, and so not its mpiexec");
    return *folder + "/bin/mpiexec";
}

/// Returns 0 or an errno. The child leaves our standard input alone.
int start_process(pid_t& child, const std::vector<std::string>& arguments,
                  const std::vector<std::string>& environment) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int error = posix_spawn(&child, arguments[0].c_str(), &files, &attributes, pointers_to(arguments).data(),
                                  pointers_to(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/// Other launchers end whatever their ranks leave running, and a shell would show its output after the prompt.
[[gnu::destructor]] void outlast_spawned_jobs() {
    if (process.dynamic.if_made() == nullptr || process.dynamic->spawner != getpid() || process.lifecycle.users > 0)
        return;
    static_cast<void>(std::fflush(nullptr));
    on_record().clear();
}

}  // namespace

std::shared_ptr<SpawnedJob> SpawnedJob::start(std::vector<std::string> arguments,
                                              const std::vector<std::string>& environment) {
    const pid_t spawner = process.dynamic->spawner = getpid();
    arguments.insert(arguments.begin(), {find_mpiexec(), "--spawned-by", std::to_string(spawner)});
    return on_record().emplace_back(std::make_shared<SpawnedJob>(arguments, environment));
}

SpawnedJob::SpawnedJob(const std::vector<std::string>& arguments, const std::vector<std::string>& environment)
    : end_signal_(eventfd(0, EFD_CLOEXEC)) {
    if (!end_signal_) fail_system("start a job", Err::spawn);
    thread_ = background_thread([=, this] { run(arguments, environment); });
}

void SpawnedJob::run(const std::vector<std::string>& arguments, const std::vector<std::string>& environment) {
    pid_t child = 0;
    if (const int error = start_process(child, arguments, environment); error != 0) {
        fate_ = text("could not be started ({}: {})", arguments[0], std::generic_category().message(error));
    } else {
        int status = 0;  // It stays so if the program reaps all its children itself.
        while (waitpid(child, &status, 0) < 0 && errno == EINTR) {}
        status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        fate_ = text("ended with status {}", status_);
    }
    ended_ = true;
    share_failure();
    eventfd_write(*end_signal_, 1);
}

void SpawnedJob::mark_connected(std::uint64_t job_id) {
    connected_job_ = job_id;
    share_failure();
}

void SpawnedJob::share_failure() const {
    if (!ended_ || status_ == 0 || connected_job_ == 0) return;
    abort_job(status_, text("{}a job that this rank has spawned, and is still connected to, {}", speaker(), fate_));
}

void SpawnedJob::review_all() {
    std::erase_if(on_record(), [](const auto& spawned) { return spawned->ended_.load(); });
    for (const auto& spawned : on_record()) {
        const std::uint64_t job = spawned->connected_job_;
        if (!connected_to(*process.worker, job) && !has_lost_a_process(job)) spawned->connected_job_ = 0;
    }
}

void SpawnedJob::await_connected() {
    for (const auto& spawned : std::vector(on_record())) {
        pollfd ended{.fd = spawned->end_signal(), .events = POLLIN};
        if (spawned->connected_job_ != 0) wait_for_descriptors({&ended, 1});
    }
}

}  // namespace chorus
