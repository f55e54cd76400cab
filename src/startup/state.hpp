// What starting makes, and keeps for the rest of the process's life.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "startup/checkpoint_thread.hpp"
#include "tools/deadlock/stall.hpp"
#include "tools/watch.hpp"

namespace chorus {

struct DeferredStart;

/// A start that has failed may be tried again, and then goes on with what has been made.
struct StartupState {
    std::mutex starting;
    std::unique_ptr<Platform> platform;
    std::unique_ptr<tools::StallReporter> stall_reporter;
    bool worker_started = false;
    DeferredStart* deferred = nullptr;      ///< Until it is over.
    std::atomic<int> waiting_sessions = 0;  ///< They become users only then, so that calls come to admit_call().
    tools::CallWatcher call_watcher;
    CheckpointThread checkpoint_thread;
};

}  // namespace chorus
