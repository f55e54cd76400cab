#include "launcher/processes/signal_watch.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"
#include "launcher/processes/keeper.hpp"

namespace chorus::launcher {
namespace {

Descriptor open_signals() {
    Descriptor signals(signalfd(-1, &handled_signals(), SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals) fail_system("watch for signals");
    return signals;
}

}  // namespace

SignalWatch::SignalWatch(EventLoop& loop, std::function<void(Signal)> on_signal,
                         std::function<void(const Ending&)> on_child)
    : on_signal_(std::move(on_signal)),
      on_child_(std::move(on_child)),
      watch_(loop, open_signals(), EPOLLIN, [this](std::uint32_t /*events*/) { return read_signals(); }) {}

bool SignalWatch::read_signals() {
    for (signalfd_siginfo signal{}; read(*watch_, &signal, sizeof signal) == sizeof signal;) {
        const int number = static_cast<int>(signal.ssi_signo);
        if (number == keeper_died_signal) {
            on_signal_({SIGKILL});
        } else if (number != SIGCHLD) {
            on_signal_({number, is_from_terminal(number, signal.ssi_code)});
        }
    }
    reap();
    return true;
}

void SignalWatch::reap() {
    for (siginfo_t child{}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid != 0;) {
        const int signal = child.si_code == CLD_EXITED ? 0 : child.si_status;
        on_child_({child.si_pid, signal != 0 ? status_for(signal) : child.si_status, signal});
        waitpid(child.si_pid, nullptr, 0);
    }
}

}  // namespace chorus::launcher
