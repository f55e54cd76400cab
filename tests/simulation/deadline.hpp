// Deadlines for operations.
#pragma once

#include "engine/worker.hpp"

namespace chorus {

/// While this lives, the operation is aborted with `error` if it is not done by `time`, of the platform's clock.
class Deadline : Pinned {
public:
    Deadline(Worker& worker, Operation& operation, Nanoseconds time, ErrorCode error) {
        worker.set_alarm(alarm_, time, [&operation, error] { operation.abort(error); });
    }

private:
    Alarm alarm_;
    ExternalWait on_the_clock_{"has an operation with a deadline"};
};

}  // namespace chorus
