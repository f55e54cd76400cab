#include "os/abort_trap.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "os/background_thread.hpp"

namespace chorus {
namespace {

std::atomic<pid_t> trapped_thread;
struct sigaction programs_action;

void on_abort(int signal) {
    if (gettid() == trapped_thread) syscall(SYS_exit, 0);
    sigaction(signal, &programs_action, nullptr);
    raise(signal);
}

}  // namespace

bool aborts(const std::function<void()>& work) {
    bool returned = false;
    background_thread([&] {
        struct sigaction trap{};
        trap.sa_handler = on_abort;
        trapped_thread = gettid();
        sigaction(SIGABRT, &trap, &programs_action);
        work();
        returned = true;
    }).join();
    trapped_thread = 0;
    // The program may have set a handler of its own meanwhile.
    struct sigaction current{};
    sigaction(SIGABRT, nullptr, &current);
    if (current.sa_handler == on_abort) sigaction(SIGABRT, &programs_action, nullptr);
    return !returned;
}

}  // namespace chorus
