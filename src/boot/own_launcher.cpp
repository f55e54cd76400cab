#include "boot/own_launcher.hpp"

#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/processes.hpp"
#include "base/system.hpp"
#include "boot/job_directory.hpp"
#include "boot/letters.hpp"

namespace chorus {
namespace {

class OwnLauncher final : public Launcher {
public:
    OwnLauncher(JobDirectory directory, Rank rank, JobPage& page, RankReport& report)
        : directory_(std::move(directory)), rank_(rank), page_(page) {
        open_letter_box(directory_, page, report);
    }

    std::vector<std::string> exchange(std::string_view card) override {
        directory_.write_card(rank_, card);
        const int arrived = directory_.arrive();
        if (arrived == directory_.head().size) {
            directory_.declare_complete();
        } else if (arrived == page_.size) {
            kill(page_.launcher, cards_ready_signal);
        }
        directory_.wait_until_complete();
        std::vector<std::string> cards(directory_.head().size);
        for (Rank rank = 0; rank < std::ssize(cards); ++rank) cards[rank] = directory_.card(rank);
        return cards;
    }

private:
    JobDirectory directory_;
    Rank rank_;
    const JobPage& page_;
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
std::string take_ticket() {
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

}  // namespace

std::optional<Job> join_own_launcher() {
    const std::string spelling = take_ticket();
    if (spelling.empty()) return std::nullopt;
    const Ticket ticket = Ticket::parse(spelling);

    Job joined;
    joined.memory = open_job_memory(find_file(ticket.launcher, ticket.memory));
    JobPage& page = *joined.memory.page;
    JobDirectory directory(find_file(ticket.launcher, ticket.directory));
    RankReport& report = page.report(ticket.local_rank);
    if (pid_t holder = 0; !report.pid.compare_exchange_strong(holder, getpid())) {
        if (descends_from(holder)) return std::nullopt;  // It kept a copy of its environment, as Python does.
        fail(Err::other, "process {} has been rank {} of this job already; start each MPI program with its own mpiexec",
             holder, ticket.rank);
    }
    report.launcher_sees_pid = descends_from(ticket.launcher);

    joined.id = directory.head().id;
    joined.rank = ticket.rank;
    joined.size = directory.head().size;
    joined.app_number = report.app_number;
    joined.secret = directory.head().secret;
    joined.crowded = page.crowded;
    if (page.size < joined.size) joined.machines = directory.machines();
    joined.launcher = std::make_unique<OwnLauncher>(std::move(directory), ticket.rank, page, report);
    buffer_output_by_line();
    return joined;
}

}  // namespace chorus
