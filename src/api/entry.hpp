// What every entry point does around its body: take the lock if need be, and raise an error once, on the right object.
#pragma once

#include "api/data.hpp"
#include "base/call.hpp"
#include "construct/lifecycle.hpp"

namespace chorus::api {

class Entry : public Call {
public:
    using Call::Call;
    static Entry& current() { return static_cast<Entry&>(*Call::current()); }

    /// Until this is called, errors belong to no object.
    void raise_on(ErrorScope& scope) { scope_ = scope; }
    void raise_on(const ErrorHandler& handler) { handler_ = &handler; }

    template <class T>
    void raise_on(const HandleInOut<T>& argument) {
        if constexpr (std::is_base_of_v<ErrorScope, T>) raise_on(*argument);
    }

    /// These are two steps so that a handler, which may not return, does not run inside a catch block.
    void note(const std::exception& exception) { error_ = code_of(exception); }
    int raise();

private:
    Ref<ErrorScope> scope_;
    const ErrorHandler* handler_ = nullptr;
    ErrorCode error_ = 0;
};

/// Calls `handler`, or ends the job if that is null or fatal.
void handle_error(const ErrorHandler* handler, const ErrorScope* scope, ErrorCode code);

[[noreturn]] void refuse_call();

inline void require_running() {
    if (lifecycle.users == 0) [[unlikely]]
        refuse_call();
}

/// Passes on a code that one of the program's callbacks has returned.
inline void check_callback(int result) {
    if (result != MPI_SUCCESS) throw Error(Abi::to_core<Err>(result));
}

/// Fails if `handler` was made for another kind of object.
ErrorHandler& suited_to(Kind kind, ErrorHandler& handler);

}  // namespace chorus::api
