// Waiting: spin while an answer may be a moment away, then yield, then sleep until the doorbell rings.
#pragma once

#include <poll.h>

#include <optional>
#include <span>

#include "engine/operation.hpp"
#include "engine/progress.hpp"

namespace chorus {

/// The state of one thread's wait. Other threads may run the engine during any step.
class Waiter : Pinned {
public:
    ~Waiter() {
        if (armed_) stand_down();
    }

    /// Works if there is work, else passes some time. The caller checks its condition between steps.
    void step() {
        if (!progress()) return idle();
        if (armed_) stand_down();
        empty_polls_ = 0;
    }

    /// Reads the parameters.
    static void set_up();

private:
    void idle();
    void sleep();
    void stand_down();

    int empty_polls_ = 0;
    bool spinning_ = false;
    Nanoseconds idle_since_ = 0;
    std::optional<Doorbell::Armed> armed_;
};

/// `done` may depend only on what the engine does, or on what is followed by a ring of this process's doorbell.
template <class Condition>
void wait_until(Condition done) {
    for (Waiter waiter; !done();) waiter.step();
}

inline void wait_for(const Operation& operation) {
    wait_until([&] { return operation.done(); });
}

/// poll(2), with the engine running meanwhile. False if none was ready by `deadline`: a time of now(), or 0 for never.
bool wait_for_descriptors(std::span<pollfd> descriptors, Nanoseconds deadline = 0);

/// Counts a test that found nothing. A program that keeps testing is waiting, and should let others run.
void note_empty_test();

/// For the calls that do not block: makes progress if `done` does not hold yet, and says whether it does then.
template <class Condition>
bool test(Condition done) {
    if (done()) return true;
    const bool worked = catch_up();
    if (done()) return true;
    if (!worked) note_empty_test();
    return false;
}

}  // namespace chorus
