#include "launcher/processes/endings.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "launcher/common/signals.hpp"
#include "launcher/processes/spawner.hpp"
#include "os/descriptor.hpp"

namespace chorus::launcher {

bool reap_children(const EndingHandler& handle) {
    for (siginfo_t child{}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;) {
        if (child.si_pid == 0) return true;
        const int signal = child.si_code == CLD_EXITED ? 0 : child.si_status;
        const int status = signal != 0 ? status_for(signal) : child.si_status;
        handle({child.si_pid, status, signal, status != 0 && is_spawned_job(status_of_process(child.si_pid))});
        waitpid(child.si_pid, nullptr, 0);
    }
    return false;
}

bool write_ending(int pipe, const Ending& ending) {
    return write_all(pipe, {reinterpret_cast<const char*>(&ending), sizeof ending});
}

bool read_endings(int pipe, const EndingHandler& handle) {
    Ending ending{};
    ssize_t size = 0;
    while ((size = read(pipe, &ending, sizeof ending)) == sizeof ending) handle(ending);
    return size != 0;
}

}  // namespace chorus::launcher
