#include "launcher/loop.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "launcher/keeper.hpp"

namespace chorus::launcher {

Loop::Loop(std::function<void(Signal)> on_signal, std::function<void(const Ending&)> on_child)
    : on_signal_(std::move(on_signal)),
      on_child_(std::move(on_child)),
      signals_(signalfd(-1, &handled_signals(), SFD_CLOEXEC | SFD_NONBLOCK)) {
    if (!signals_) fail_system("watch for signals");
}

void Loop::watch(int descriptor, short events, Action action) {
    descriptors_.push_back({descriptor, events, 0});
    actions_.push_back(std::move(action));
}

void Loop::turn() {
    Nanoseconds wait = 3600 * second;
    const Nanoseconds start = now();
    for (const auto& [time, action] : alarms_) wait = std::clamp<Nanoseconds>(time - start, 0, wait);
    descriptors_.push_back({*signals_, POLLIN, 0});
    if (poll(descriptors_.data(), descriptors_.size(), static_cast<int>(divide_up(wait, millisecond))) < 0 &&
        errno != EINTR) {
        fail_system("wait for the ranks");
    }
    const Nanoseconds woken = now();
    if (descriptors_.back().revents != 0) read_signals();
    for (std::size_t i = 0; i < actions_.size(); ++i) {
        if (descriptors_[i].revents != 0) actions_[i]();
    }
    for (const auto& [time, action] : alarms_) {
        if (time <= woken) action();
    }
    descriptors_.clear();
    actions_.clear();
    alarms_.clear();
}

void Loop::read_signals() {
    for (signalfd_siginfo signal{}; read(*signals_, &signal, sizeof signal) == sizeof signal;) {
        const int number = static_cast<int>(signal.ssi_signo);
        if (number == keeper_died_signal) {
            on_signal_({SIGKILL});
        } else if (number != SIGCHLD) {
            on_signal_({number, is_from_terminal(number, signal.ssi_code)});
        }
    }
    reap();
}

void Loop::reap() {
    for (siginfo_t child{}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid != 0;) {
        const int signal = child.si_code == CLD_EXITED ? 0 : child.si_status;
        on_child_({child.si_pid, signal != 0 ? status_for(signal) : child.si_status, signal});
        waitpid(child.si_pid, nullptr, 0);
    }
}

std::optional<Count> read_some(int descriptor, std::string& to) {
    static std::array<char, 64 * KiB> block;
    const ssize_t size = read(descriptor, block.data(), block.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
    if (size <= 0) return std::nullopt;
    to.append(block.data(), size);
    return size;
}

}  // namespace chorus::launcher
