// What every entry point does around its body: take the lock, and raise an error once, on the right object.
#pragma once

#include "api/data.hpp"
#include "engine/progress/call.hpp"
#include "startup/lifecycle.hpp"
#include "tools/check/check.hpp"

namespace chorus::api {

/// Only while MPI is running, or has been.
inline Worker& worker() { return *process.worker; }

/// The one that `request` most likely waits for.
inline Worker& worker_of(const Request& request) {
    return request.side() == 0 ? worker() : process.sides[request.side()]->worker;
}

// The side whose lock is enough for a call with these arguments, or null. These take no lock, and leave it to the call
// to refuse what is wrong.

inline Side* side_of_comm(MPI_Comm handle) {
    const Comm* comm = Object::find<Comm>(number_of<Comm>(handle));
    return comm != nullptr ? process.sides[comm->messenger->side] : nullptr;
}

inline Side* side_of_requests(const MPI_Request* handles, int count) {
    int side = 0;
    for (int i = 0; handles != nullptr && i < count; ++i) {
        if (handles[i] == MPI_REQUEST_NULL) continue;
        const Request* request = Object::find<Request>(number_of<Request>(handles[i]));
        if (request == nullptr || request->side() == 0 || (side != 0 && request->side() != side)) return nullptr;
        side = request->side();
    }
    return process.sides[side];
}

class Entry : public Call {
public:
    /// A default argument is evaluated by the caller, so this is where the entry point returns to.
    explicit Entry(const char* name, const void* return_address = __builtin_return_address(0))
        : Call(name, return_address) {}
    Entry(const char* name, auto find_side, bool opens_request,
          const void* return_address = __builtin_return_address(0))
        : Call(name, return_address, find_side, opens_request) {}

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

    /// For MPI_Comm_call_errhandler and its like, which succeed once the handler has returned.
    bool raises_on_request = false;

    /// For a call that returns MPI_ERR_IN_STATUS: the error of the first request that has failed, which is what the
    /// standard has the program's own handler get.
    void note_in_status(ErrorCode error) { error_in_status_ = error; }

private:
    /// Calls the handler that errors are raised on, or ends the job if that is fatal. Returns the code that it leaves.
    ErrorCode call_handler(ErrorCode code);

    Ref<ErrorScope> scope_;
    const ErrorHandler* handler_ = nullptr;
    // These come last. Before `scope_`, the stores that zero them all would straddle it, and its load would stall.
    ErrorCode error_ = 0;
    ErrorCode error_in_status_ = 0;
};

/// The same for a function that takes no lock unless it fails. It is safe in a signal handler, and never waits.
class Query : public Call {
public:
    explicit Query(const char* name, const void* return_address = __builtin_return_address(0))
        : Call(WithoutLock{}, name, return_address) {}

    static Query& current() { return static_cast<Query&>(*Call::current()); }

    void raise_on(ErrorScope& scope) { scope_ = &scope; }
    void note(const std::exception& exception) { error_ = code_of(exception); }
    int raise();

private:
    ErrorScope* scope_ = nullptr;
    ErrorCode error_ = 0;
};

inline void require_running() {
    if (process.lifecycle.users.load(std::memory_order_relaxed) == 0) [[unlikely]]
        admit_call();
}

inline void announce_construction(Comm& comm, Rank root, bool blocking) {
    if (process.checking) [[unlikely]]
        tools::check_construction(comm, root, blocking);
}

template <class T>
[[gnu::cold, gnu::noinline]] void pass_on_new_handle(Number number) {
    const T* made = Object::find<T>(number);
    if (made == nullptr || made->predefined()) return;
    tools::note_new_handle(*made, [](Number later) { return Object::find<T>(later) != nullptr; });
}

template <class T>
void announce_new_handle(const HandleOut<T>& /*kind*/, Handle<T> handle) {
    if (process.checking) [[unlikely]]
        pass_on_new_handle<T>(number_of<T>(handle));
}

/// The handle comes first, because once a request has started there must be no failing.
inline void hand_out_and_start(const Ref<Request>& request, HandleOut<Request> out) {
    out.set(request);
    try {
        request->start();
    } catch (const std::exception&) {
        out.set({});
        request->close_handle();
        throw;
    }
}

/// Passes on a code that one of the program's callbacks has returned.
inline void check_callback(int result) {
    if (result != MPI_SUCCESS) throw error_with(Abi::to_core<Err>(result));
}

/// Fails if `handler` was made for another kind of object.
ErrorHandler& suited_to(Kind kind, ErrorHandler& handler);

}  // namespace chorus::api
