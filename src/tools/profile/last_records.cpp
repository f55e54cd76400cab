#include "tools/profile/last_records.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/progress/call.hpp"
#include "os/background_thread.hpp"
#include "runtime/reports.hpp"

namespace chorus::tools {

bool start_sender_of_last_records(RankState& state, void (*send)()) {
    const auto await_and_send = [&state, send] {
        while (state.records_wanted == 0) syscall(SYS_futex, &state.records_wanted, FUTEX_WAIT, 0, nullptr);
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

}  // namespace chorus::tools
