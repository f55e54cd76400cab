#include "launcher/processes/signal_watch.hpp"

#include <sys/signalfd.h>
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
      watch_(loop, open_signals(), EPOLLIN, [this](std::uint32_t /*events*/) { return read_signals(); }),
      siblings_(loop, endings_of_siblings(), EPOLLIN, [this](std::uint32_t /*events*/) { return read_signals(); }) {
    siblings_.resume();
}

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
    reap_children(on_child_);
    if (!read_endings(*siblings_, on_child_)) siblings_.pause();
}

}  // namespace chorus::launcher
