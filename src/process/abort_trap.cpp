#include "process/abort_trap.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "os/background_thread.hpp"
#include "process/process.hpp"

namespace chorus {

struct AbortTrap {
    std::atomic<pid_t> thread = 0;
    struct sigaction programs_action{};
};

namespace {

void on_abort(int signal) {
    if (gettid() == process.abort_trap->thread) syscall(SYS_exit, 0);
    sigaction(signal, &process.abort_trap->programs_action, nullptr);
    raise(signal);
}

}  // namespace

bool aborts(const std::function<void()>& work) {
    AbortTrap& trap = *process.abort_trap;
    bool returned = false;
    background_thread([&] {
        struct sigaction action{};
        action.sa_handler = on_abort;
        trap.thread = gettid();
        sigaction(SIGABRT, &action, &trap.programs_action);
        work();
        returned = true;
    }).join();
    trap.thread = 0;
    // The program may have set a handler of its own meanwhile.
    struct sigaction current{};
    sigaction(SIGABRT, nullptr, &current);
    if (current.sa_handler == on_abort) sigaction(SIGABRT, &trap.programs_action, nullptr);
    return !returned;
}

}  // namespace chorus
