#include "launcher/processes/keeper.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <set>

#include "base/error.hpp"

namespace chorus::launcher {
namespace {

sigset_t inherited_mask;
rlimit inherited_descriptor_limit;
pid_t keeper = 0;
std::array<int, 2> sibling_pipe{};

/// Such a signal is queued, so none from elsewhere can hide it.
int call_signal() { return SIGRTMIN; }

/// Kills children until there are none. Theirs become ours in turn, and a pid that is ours to reap cannot be reused.
void kill_descendants(std::span<const ProcessStatus> spared) {
    for (bool killed = true; killed;) {
        killed = false;
        std::vector<pid_t> victims;
        for (const ProcessStatus& process : own_descendants()) {
            if (process.parent != getpid() || std::ranges::count(spared, process.pid, &ProcessStatus::pid) > 0)
                continue;
            if (kill(process.pid, SIGKILL) == 0) victims.push_back(process.pid);
        }
        for (const pid_t victim : victims) killed |= waitpid(victim, nullptr, 0) == victim;
    }
}

/// Has the signal's default effect on this process.
void suffer(int signal) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    sigprocmask(SIG_BLOCK, &only, nullptr);
}

[[noreturn]] void keep(pid_t child, std::span<const ProcessStatus> inherited_children,
                       const std::function<void()>& on_call) {
    bool interrupted = false;
    std::optional<Ending> end;
    const auto note = [&](const Ending& ending) {
        if (ending.pid == child) end = ending;
        if (!end) write_ending(sibling_pipe[1], ending);
    };
    while (reap_children(note) && !end) {
        siginfo_t cause{};
        const int signal = sigwaitinfo(&handled_signals(), &cause);
        if (signal < 0 || signal == SIGCHLD) continue;
        // Once the user's limit on pending signals is reached, a signal comes without its sender.
        if (on_call && signal == call_signal() && (cause.si_pid == child || cause.si_pid == 0)) {
            on_call();
            continue;
        }
        if (!is_from_terminal(signal, cause.si_code)) kill(child, signal);
        interrupted |= signal == SIGINT;
        if (signal == SIGTSTP) {
            suffer(SIGTSTP);
            kill(child, SIGCONT);  // Where there is no shell to continue us, we have not been stopped either.
        }
    }
    const int status = end ? end->status : 1;
    if (status != 0) kill_descendants(inherited_children);
    // A shell leaves a loop or script only if its command really died of the interrupt.
    if (interrupted && status == status_for(SIGINT)) suffer(SIGINT);
    _exit(status);
}

}  // namespace

const sigset_t& handled_signals() {
    static const sigset_t handled = [] {
        sigset_t set;
        sigemptyset(&set);
        for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGURG,
                                 keeper_died_signal, call_signal()}) {
            sigaddset(&set, signal);
        }
        struct sigaction hangup{};
        sigaction(SIGHUP, nullptr, &hangup);
        if (hangup.sa_handler != SIG_IGN) sigaddset(&set, SIGHUP);  // Else we run under nohup.
        return set;
    }();
    return handled;
}

void run_kept(const std::function<Outcome()>& work, const std::function<void()>& on_call) {
    sigset_t blocked = handled_signals();
    // With these blocked, reads and writes fail instead of stopping or killing us.
    for (const int signal : {SIGPIPE, SIGTTIN, SIGTTOU, SIGXFSZ}) sigaddset(&blocked, signal);
    sigprocmask(SIG_BLOCK, &blocked, &inherited_mask);
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));

    getrlimit(RLIMIT_NOFILE, &inherited_descriptor_limit);
    const rlimit raised{inherited_descriptor_limit.rlim_max, inherited_descriptor_limit.rlim_max};
    setrlimit(RLIMIT_NOFILE, &raised);

    const auto inherited_children = own_descendants();  // A shell that became mpiexec by exec may have had children.
    keeper = getpid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (pipe2(sibling_pipe.data(), O_CLOEXEC | O_NONBLOCK) != 0) fail_system("make a pipe");
    const pid_t child = fork();
    if (child < 0) fail_system("start a process");
    close(sibling_pipe[child > 0 ? 0 : 1]);
    if (child > 0) keep(child, inherited_children, on_call);

    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, keeper_died_signal);
    Outcome outcome{1};
    try {
        if (getppid() == keeper) outcome = work();
    } catch (...) {
        kill_descendants({});
        throw;
    }
    if (!outcome.spares_descendants) kill_descendants({});
    _exit(outcome.status);
}

void call_keeper() {
    if (getppid() == keeper) kill(keeper, call_signal());
}

pid_t fork_sibling() {
    const auto pid = static_cast<pid_t>(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0));
    if (pid < 0) fail_system("start a process (see `ulimit -u`)");
    return pid;
}

int endings_of_siblings() { return sibling_pipe[0]; }

void restore_inheritance() {
    setrlimit(RLIMIT_NOFILE, &inherited_descriptor_limit);
    sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
}

std::vector<ProcessStatus> descendants_of(std::span<const pid_t> roots) {
    std::set<pid_t> family(roots.begin(), roots.end());
    std::vector<ProcessStatus> found;
    const std::vector<ProcessStatus> all = processes_in("/proc");
    for (std::size_t known = 0; known != family.size();) {
        known = family.size();
        for (const ProcessStatus& process : all) {
            if (family.contains(process.parent) && family.insert(process.pid).second) found.push_back(process);
        }
    }
    return found;
}

std::vector<ProcessStatus> own_descendants() {
    siginfo_t child{};
    const bool childless = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0;  // Much quicker than /proc.
    return childless ? std::vector<ProcessStatus>{} : descendants_of(std::array{getpid()});
}

void signal_descendants(int signal) {
    for (const ProcessStatus& process : own_descendants()) kill(process.pid, signal);
}

}  // namespace chorus::launcher
