// What signals mean to mpiexec.
#pragma once

#include <csignal>
#include <cstring>
#include <string>

#include "base/text.hpp"

namespace chorus::launcher {

/// Such a signal has gone to the whole process group.
constexpr bool is_from_terminal(int signal, int code) {
    return code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP);
}

constexpr bool ends_job(int signal) {
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT || signal == SIGKILL;
}

constexpr int status_for(int signal) { return 128 + signal; }

/// Such as "SIGSEGV (Segmentation fault)".
inline std::string describe_signal(int signal) {
    const char* name = sigabbrev_np(signal);
    return name != nullptr ? text("SIG{} ({})", name, sigdescr_np(signal)) : text("signal {}", signal);
}

}  // namespace chorus::launcher
