// Callbacks that run when requests complete.
#include <algorithm>
#include <limits>

#include "api/request_arrays.hpp"
#include "engine/request/continuation.hpp"
#include "tools/check/collective_buffers.hpp"

namespace chorus::api {
namespace {

constexpr int releases_handles = MPIX_CONT_REQBUF_VOLATILE | MPIX_CONT_REQUESTS_FREE;

/// pika gives MPIX_CONT_POLL_ONLY to MPIX_Continue too.
constexpr int defers = MPIX_CONT_DEFER_COMPLETE | MPIX_CONT_POLL_ONLY;

class ProgramCallback final : public CompletionCallback {
public:
    /// `handles` and `statuses` are null if the program does not want them written.
    ProgramCallback(MPIX_Continue_cb_function& function, void* data, PoolVector<Ref<Request>> requests,
                    MPI_Request* handles, MPI_Status* statuses, bool invoked_on_failure)
        : CompletionCallback(data, std::move(requests)),
          function_(function),
          handles_(handles),
          statuses_(statuses),
          invoked_on_failure_(invoked_on_failure) {}

private:
    void hand_over(std::size_t index, const Status& status, bool freed) override {
        if (freed && handles_ != nullptr) handles_[index] = MPI_REQUEST_NULL;
        if (statuses_ == nullptr) return;
        const StatusOut out(statuses_ + index);
        out.set(status);
        out.set_error(status.error);
    }

    ErrorCode invoke(ErrorCode error, void* data) override {
        if (process.checking) tools::review_guards(*Call::current());  // The callback may reuse the buffers.
        if (error != 0 && !invoked_on_failure_) return error;
        const int given = Abi::from_core<Err>(error);
        try {
            const int result = call_back(&function_, given, data);
            return result == given ? error : Abi::to_core<Err>(result);
        } catch (...) {
            return Task::code_of_current_exception();
        }
    }

    MPIX_Continue_cb_function& function_;
    MPI_Request* handles_;
    MPI_Status* statuses_;
    bool invoked_on_failure_;
};

ContinuationRequest& continuation_request(Request& request) {
    if (!request.runs_callbacks) fail(Err::request, "cont_request was not made by MPIX_Continue_init");
    return static_cast<ContinuationRequest&>(request);
}

void continue_init(int flags, int max_poll, const Hints& /*hints*/, HandleOut<Request> out) {
    if ((flags & ~MPIX_CONT_POLL_ONLY) != 0) fail(Err::arg, "flags is {}, but must be 0 or MPIX_CONT_POLL_ONLY", flags);
    const bool unlimited = max_poll == 0 || max_poll == MPI_UNDEFINED;
    out.set(make<ContinuationRequest>(
        worker(), flags != 0,
        unlimited ? std::numeric_limits<int>::max() : not_negative(max_poll, "max_poll", Err::arg)));
}

/// Null unless it is active.
Request* attachable(MPI_Request& handle, Name name, const Request& owner) {
    if (find_active_request(handle) == &owner) fail(Err::request, "{} is cont_request itself", name.spelled());
    Request* request = active_request(handle, name);
    if (request != nullptr && request->runs_callbacks && continuation_request(*request).poll_only())
        fail(Err::request, "{} is poll-only, so it completes only if it is tested", name.spelled());
    return request;
}

/// Fails if the array has a request twice. Only sends that were complete when they started may share one.
void refuse_repeats(const PoolVector<Ref<Request>>& requests) {
    if (requests.size() < 2) return;
    PoolVector<const Request*> sorted;
    for (const Ref<Request>& request : requests) {
        if (request && request->last_handle()) sorted.push_back(request.get());
    }
    std::ranges::sort(sorted);
    if (std::ranges::adjacent_find(sorted) != sorted.end()) fail(Err::request, "array_of_requests has a request twice");
}

/// Nothing changes unless all the arguments are valid.
void attach_callback(std::span<MPI_Request> handles, auto name_of, Named<MPIX_Continue_cb_function*> function,
                     void* data, int flags, MPI_Status* statuses, Request& owner_argument) {
    ContinuationRequest& owner = continuation_request(owner_argument);
    if ((flags & ~(releases_handles | defers | MPIX_CONT_INVOKE_FAILED)) != 0)
        fail(Err::arg, "flags is {}, which is not a combination of the MPIX_CONT_ flags", flags);
    PoolVector<Ref<Request>> requests(handles.size());
    for (std::size_t i = 0; i < handles.size(); ++i) requests[i] = attachable(handles[i], name_of(i), owner);
    refuse_repeats(requests);

    const bool released = (flags & releases_handles) != 0;
    auto callback = std::make_unique<ProgramCallback>(required(function.value, function.name), data,
                                                      std::move(requests), released ? nullptr : handles.data(),
                                                      statuses, (flags & MPIX_CONT_INVOKE_FAILED) != 0);
    // Copies of these handles stay valid until the requests are collected, for MPI_Cancel and MPI_Grequest_complete.
    for (MPI_Request& handle : handles.first(released ? handles.size() : 0)) {
        const Request* request = find_active_request(handle);
        if (request != nullptr && !request->persistent) handle = MPI_REQUEST_NULL;
    }
    owner.attach(std::move(callback), (flags & defers) != 0);
}

void continue_(HandleInOut<Request> request, Named<MPIX_Continue_cb_function*> function, void* data, int flags,
               Named<MPI_Status*> status, Request& owner) {
    attach_callback(
        {&request.handle, 1}, [&](std::size_t) { return Name(request.name); }, function, data, flags,
        status.value == MPI_STATUS_IGNORE ? nullptr : &required(status.value, status.name), owner);
}

void continueall(int count, Span<MPI_Request> requests, Named<MPIX_Continue_cb_function*> function, void* data,
                 int flags, ArrayArgument<MPI_Status> statuses, Request& owner) {
    attach_callback(
        requests, [&](std::size_t i) { return requests.name_of(i); }, function, data, flags,
        statuses.pointer == MPI_STATUSES_IGNORE ? nullptr : statuses.first(count).data(), owner);
}

void continue_get_failed(Request& owner, int& count, ArrayArgument<void*> data) {
    std::deque<void*>& failed = continuation_request(owner).failed;
    const Span<void*> room = data.first(not_negative(count, "count", Err::arg));
    count = static_cast<int>(std::min(room.size(), failed.size()));
    std::copy_n(failed.begin(), count, room.begin());
    failed.erase(failed.begin(), failed.begin() + count);
}

}  // namespace
}  // namespace chorus::api

#include "generated/continuations.inc"
