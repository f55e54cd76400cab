// Task: a coroutine that communicates. One text serves a blocking, a nonblocking and a persistent operation.
//
// GCC 12 miscompiles lambdas and non-trivial temporaries inside co_await expressions. So a task takes its arguments by
// value, they are trivially destructible, and anything else is a named variable.
#pragma once

#include <coroutine>
#include <utility>

#include "base/error.hpp"
#include "process/pooled.hpp"

namespace chorus {

/// A coroutine does nothing until a Schedule runs it, or another task awaits it. But a function that returns a Task may
/// be a plain one, which acts when it is called, and returns an empty Task if nothing is left to do.
class [[nodiscard]] Task {
public:
    struct promise_type;
    using Handle = std::coroutine_handle<promise_type>;

    struct promise_type : Pooled {
        struct ReturnToCaller : std::suspend_always {
            static std::coroutine_handle<> await_suspend(Handle self) noexcept { return self.promise().caller; }
        };

        Task get_return_object() { return Task(Handle::from_promise(*this)); }
        static std::suspend_always initial_suspend() { return {}; }
        static ReturnToCaller final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { error = code_of_current_exception(); }

        std::coroutine_handle<> caller = std::noop_coroutine();
        ErrorCode error = 0;
    };

    /// For a catch block.
    static ErrorCode code_of_current_exception();

    Task() = default;
    Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    Task& operator=(Task other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Task() {
        if (handle_) handle_.destroy();
    }

    // Awaiting runs the task to its first pause as a plain call, which keeps the stack flat without relying on tail
    // calls.
    [[nodiscard]] bool await_ready() const {
        if (handle_) handle_.resume();
        return !handle_ || handle_.done();
    }
    void await_suspend(std::coroutine_handle<> caller) const { handle_.promise().caller = caller; }
    void await_resume() const {
        if (handle_ && handle_.promise().error != 0) throw error_with(handle_.promise().error);
    }

private:
    friend class Schedule;
    explicit Task(Handle handle) : handle_(handle) {}

    Handle handle_;
};

}  // namespace chorus
