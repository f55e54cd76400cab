// The program's callbacks that are due. They run without the lock, so only between two steps of the engine.
#pragma once

#include <pthread.h>

#include <functional>
#include <list>
#include <vector>

#include "base/basics.hpp"
#include "base/list.hpp"

namespace chorus {

/// Something with completion callbacks to run: a continuation request.
class CallbackSource : public Links<CallbackSource> {
public:
    /// Runs one. It withdraws itself from the worker's Callbacks, before it lets go of the lock, if that is its last.
    virtual void run_next() = 0;

protected:
    ~CallbackSource() = default;
};

class Callbacks : Pinned {
public:
    [[nodiscard]] bool empty() const { return sources_.empty() && deferred_.empty(); }

    // Notifications, such as a tool's events. They run in order, on any thread, before the call in progress returns.

    void defer(std::function<void()> callback) { deferred_.push_back(std::move(callback)); }

    /// One thread at a time runs them, which keeps them in order.
    [[nodiscard]] bool deferred_to_run() const { return !deferred_.empty() && !deferred_running_; }
    void run_deferred();

    // Completion callbacks. They run on the program's threads while those make progress, and never inside one another.

    /// Both do nothing if it is so already.
    void offer(CallbackSource& source);
    void withdraw(CallbackSource& source);

    [[nodiscard]] bool completions_due() const { return !sources_.empty(); }

    /// Whether this thread has one to run, and may.
    [[nodiscard]] bool completion_to_run() const { return completions_due() && !held_back(); }

    /// Runs it, taking the sources in rotation.
    void run_completion();

    /// While one lives, this thread runs no further one: it is in one, or in a call that the program expects only to
    /// start something, and may make while it holds a lock that its callbacks take.
    class HoldBack : Pinned {
    public:
        explicit HoldBack(Callbacks& callbacks);
        ~HoldBack();

    private:
        Callbacks& callbacks_;
    };
    [[nodiscard]] bool held_back() const;

private:
    List<CallbackSource> sources_;
    std::list<std::function<void()>> deferred_;
    bool deferred_running_ = false;
    std::vector<pthread_t> holding_back_;
};

}  // namespace chorus
