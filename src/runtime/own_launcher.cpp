#include "runtime/own_launcher.hpp"

#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "os/processes.hpp"
#include "os/system.hpp"
#include "process/process.hpp"
#include "runtime/job_directory.hpp"
#include "runtime/reports.hpp"

namespace chorus {
namespace {

class OwnLauncher final : public Launcher {
public:
    OwnLauncher(JobDirectory directory, Rank rank, JobPage& page, RankState& state)
        : directory_(std::move(directory)), rank_(rank), page_(page), reports_(directory_, page, state) {}

    bool publish(std::string_view address) override {
        const bool node_is_ready = directory_.publish(rank_, address) == page_.size;
        if (node_is_ready && (page_.size < directory_.head().size || directory_.has_rank_under_way()))
            kill(page_.launcher, news_signal);
        return directory_.has_all_addresses();
    }

    void await_all() override { directory_.await_all_addresses(); }
    void go_ahead() override { directory_.note_rank_under_way(); }
    bool has_address(Rank rank) override { return directory_.has_all_addresses() || !directory_.find(rank).empty(); }
    bool has_all_addresses() override { return directory_.has_all_addresses(); }
    std::string address_of(Rank rank) override { return directory_.address(rank); }
    [[nodiscard]] bool takes_checkpoints() const override { return true; }
    bool report(Topic topic, std::string_view bytes) override { return reports_.write(topic, bytes); }
    std::span<const Rank> dead_ranks() override { return directory_.dead_ranks(); }

private:
    JobDirectory directory_;
    Rank rank_;
    const JobPage& page_;
    ReportWriter reports_;
};

Descriptor find_file(pid_t launcher, InheritedFile wanted) {
    const auto is_wanted = [&](int number) {
        struct stat file{};
        return fstat(number, &file) == 0 && file.st_ino == wanted.inode && fcntl(number, F_GET_SEALS) >= 0;
    };
    if (is_wanted(wanted.number)) {
        fcntl(wanted.number, F_SETFD, FD_CLOEXEC);
        return Descriptor(wanted.number);
    }
    // A wrapper between the launcher and this process has closed the descriptor.
    Descriptor file(open(text("/proc/{}/fd/{}", launcher, wanted.number).c_str(), O_RDWR | O_CLOEXEC));
    if (!file) fail_system(text("reach the mpiexec that {} names (process {})", job_variable, launcher));
    if (!is_wanted(*file)) fail(Err::other, "{} is left over from a job that has ended", job_variable);
    return file;
}

/// A rank that has cleared its environment is still a rank, and /proc shows the environment that it was started with.
std::string take_job_variable() {
    if (std::getenv(job_variable) != nullptr) return take_variable(job_variable);
    const std::string original = read_file("/proc/self/environ").value_or("");
    const std::string start = text("{}=", job_variable);
    for (const std::string_view assignment : split(original, '\0')) {
        if (assignment.starts_with(start)) return std::string(assignment.substr(start.size()));
    }
    return {};
}

/// mpiexec reads standard output from a pipe, where stdio would hold back prompts, and lose lines in a crash.
void buffer_output_by_line() {
    struct stat output{};
    const bool unbuffered = __fbufsize(stdout) == 1;
    if (unbuffered || fstat(STDOUT_FILENO, &output) != 0 || !S_ISFIFO(output.st_mode)) return;
    setlinebuf(stdout);
    static_cast<void>(std::fflush(stdout));
}

/// The rank's script has run another MPI program before this one. The job begins anew once all ranks have come so far.
void succeed(pid_t holder, JobPage& page, RankState& state, Rank rank) {
    const int turn = page.turn.value;
    const bool gone = !state.launcher_sees_pid || !is_running(holder);
    const bool vacant = gone && state.phase == RankState::Phase::finished;
    if (gone && !vacant && state.launcher_sees_pid)
        fail(Err::other, "the MPI program before this one in rank {}, process {}, has failed", rank, holder);
    if (pid_t rival = 0; !vacant || !state.successor.compare_exchange_strong(rival, getpid())) {
        fail(Err::other,
             "process {} has not finished as rank {} of this job, and a rank runs one MPI program at a time",
             vacant ? rival : holder, rank);
    }
    state.launcher_sees_pid = descends_from(page.launcher);
    if (state.launcher_sees_pid) kill(page.launcher, news_signal);
    if (!page.turns_are_over) page.turn.await(turn + 1);
    if (state.successor.exchange(0) != 0) {
        fail(Err::other,
             "rank {} has started another MPI program, but not all ranks have, and one has ended; to run a program by "
             "itself, start it with `mpiexec -n 1`",
             rank);
    }
}

}  // namespace

std::optional<Job> join_own_launcher() {
    const std::string spelling = take_job_variable();
    if (spelling.empty()) return std::nullopt;
    const RankAssignment assigned = RankAssignment::parse(spelling);

    Job joined;
    joined.memory = open_job_memory(find_file(assigned.launcher, assigned.memory));
    JobPage& page = *joined.memory.page;
    RankState& state = page.state(assigned.local_rank);
    if (pid_t holder = 0; !state.pid.compare_exchange_strong(holder, getpid())) {
        if (descends_from(holder)) return std::nullopt;  // It kept a copy of its environment, as Python does.
        succeed(holder, page, state, assigned.rank);
    }
    state.launcher_sees_pid = descends_from(assigned.launcher);
    state.has_joined = true;
    page.turn.await(1);
    JobDirectory directory(find_file(assigned.launcher, assigned.directory));

    joined.id = directory.head().id;
    joined.rank = assigned.rank;
    joined.size = directory.head().size;
    joined.app_number = state.app_number;
    joined.secret = directory.head().secret;
    joined.state = &state;
    joined.oversubscribed = page.oversubscribed;
    joined.fault_tolerant = page.fault_tolerant;
    if (page.fault_tolerant && state.launcher_sees_pid) process.lock_holder = getpid();
    if (page.size < joined.size) directory.lend_places_to(joined);
    joined.launcher = std::make_unique<OwnLauncher>(std::move(directory), assigned.rank, page, state);
    buffer_output_by_line();
    return joined;
}

}  // namespace chorus
