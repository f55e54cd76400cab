#include "launcher/checkpoint/pid_namespace.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "launcher/checkpoint/shepherd.hpp"
#include "launcher/processes/keeper.hpp"

namespace chorus::launcher {
namespace {

constexpr pid_t no_process = INT32_MAX;

/// From the outermost namespace in.
std::vector<pid_t> numbers_of(pid_t pid) {
    std::vector<pid_t> numbers;
    for (const std::string field = field_of_process(pid, "status", "NSpid"); const auto word : split(field, '\t'))
        numbers.push_back(static_cast<pid_t>(parse_integer(word).value_or(0)));
    return numbers;
}

/// Has the next processes, which are CRIU's own, numbered in the first wide gap.
bool keep_clear_of(std::vector<pid_t> reserved) {
    constexpr pid_t room_for_criu = 200;
    std::ranges::sort(reserved);
    pid_t last = 1;
    for (const pid_t pid : reserved) last = pid <= last + room_for_criu ? pid : last;
    const Descriptor setting(open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC));
    return setting && write_all(*setting, std::to_string(last));
}

/// CRIU and the ranks need a /proc that shows their own numbers.
bool mount_own_proc() {
    return mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 &&
           mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) == 0;
}

}  // namespace

PidNamespace::PidNamespace(const Criu& criu, std::vector<pid_t> reserved, const std::function<bool()>& restore)
    : depth_(numbers_of(getpid()).size()) {
    Pipe outcome = Pipe::to_child();
    first_ = static_cast<pid_t>(syscall(SYS_clone, CLONE_NEWPID | CLONE_NEWNS | SIGCHLD, 0, 0, 0, 0));
    if (first_ < 0) fail_system("make a namespace for the job's processes");
    if (first_ == 0) {
        setsid();  // The leader of ours has no number in here.
        const bool ready = mount_own_proc() && keep_clear_of(std::move(reserved));
        if (!ready) criu.complain(text("cannot set up a namespace for it: {}", std::strerror(errno)));
        if (!ready || !restore()) _exit(1);
        close_descriptors_but({*outcome.ours});
        write_all(*outcome.ours, "restored");
        outcome.ours = {};
        while (wait(nullptr) > 0 || errno == EINTR) {}
        _exit(0);
    }
    outcome.ours = {};
    std::string word;
    while (read_some(*outcome.theirs, word)) {}
    if (word.empty()) fail(Err::other, "{}", criu.complaint());
}

pid_t PidNamespace::outer(pid_t inner_pid) {
    if (inner_pid == 0) return 0;
    if (!outer_.contains(inner_pid)) {
        for (const ProcessStatus& process : descendants_of(std::array{first_}))
            outer_[inner(process.pid)] = process.pid;
    }
    return outer_.try_emplace(inner_pid, no_process).first->second;
}

pid_t PidNamespace::inner(pid_t outer_pid) const {
    const std::vector<pid_t> numbers = numbers_of(outer_pid);
    return numbers.size() > depth_ ? numbers[depth_] : 0;
}

bool PidNamespace::enter() const {
    const auto join = [&](const char* kind) {
        const Descriptor space(open(text("/proc/{}/ns/{}", first_, kind).c_str(), O_RDONLY | O_CLOEXEC));
        return space && setns(*space, 0) == 0;
    };
    return join("pid") && join("mnt");
}

}  // namespace chorus::launcher
