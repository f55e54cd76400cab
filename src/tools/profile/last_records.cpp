#include "tools/profile/last_records.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "engine/progress/call.hpp"
#include "os/background_thread.hpp"
#include "runtime/reports.hpp"

namespace chorus::tools {

// mpiexec sets the lowest bit of RankState::records_wanted. The other bits count the threads that have been dismissed.
bool start_sender_of_last_records(RankState& state, void (*send)()) {
    const auto await_and_send = [&state, send, quiet = state.records_wanted & ~1U] {
        while (state.records_wanted == quiet) syscall(SYS_futex, &state.records_wanted, FUTEX_WAIT, quiet, nullptr);
        if ((state.records_wanted & 1U) == 0) return;
        try {
            const Call call("the sender of the last records");
            send();
            report_to_launcher(Topic::last_records_sent, "");
        } catch (const std::exception&) {
            return;  // Memory has run out, and mpiexec goes on without this rank.
        }
    };
    try {
        background_thread(await_and_send).detach();
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

void dismiss_sender_of_last_records(RankState& state) {
    if (state.pid != getpid()) return;  // A forked child shares the state, but the thread is its parent's.
    state.records_wanted += 2;
    syscall(SYS_futex, &state.records_wanted, FUTEX_WAKE, INT_MAX);
}

}  // namespace chorus::tools
