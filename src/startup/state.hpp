// What starting makes, and keeps for the rest of the process's life.
#pragma once

#include <memory>
#include <mutex>

#include "tools/deadlock/stall.hpp"
#include "tools/watch.hpp"

namespace chorus {

/// A start that has failed may be tried again, and then goes on with what has been made.
struct StartupState {
    std::mutex starting;
    std::unique_ptr<Platform> platform;
    std::unique_ptr<tools::StallReporter> stall_reporter;
    bool worker_started = false;
    tools::CallWatcher call_watcher;
};

}  // namespace chorus
