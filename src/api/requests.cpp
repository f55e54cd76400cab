// Completing, starting and cancelling requests.
#include "api/entry.hpp"
#include "api/request_arrays.hpp"
#include "api/ways_to_wait.hpp"

namespace chorus::api {
namespace {

[[gnu::noinline]] void blame(ErrorScope* scope) {
    if (scope != nullptr) Entry::current().raise_on(*scope);
}

/// The request stays active. It has counted as done, so nothing else makes progress for a program that tries again.
[[gnu::cold, gnu::noinline]] Status interruption_of(const Request& request) {
    blame(request.scope.get());
    const Status status = request.operation().status;
    worker().catch_up();
    return status;
}

/// The result of a request that is done. With a handle that may be changed, the request is then freed or made inactive.
template <class HandleType>
Status result_of(Request& request, HandleType& handle) {
    constexpr bool collects = !std::is_const_v<HandleType>;
    const bool interrupted = request.operation().interrupted();
    const Status status = interrupted ? interruption_of(request) : collects ? request.collect() : request.peek();
    if (interrupted) [[unlikely]]
        return status;
    if (request.staging) [[unlikely]]
        request.staging->write_back();
    if (status.error != 0) blame(request.scope_of_failure());
    if constexpr (collects) {
        if (!request.persistent) {
            handle = MPI_REQUEST_NULL;
            request.close_handle();
        }
    }
    return status;
}

void hand_over(Request& request, auto& handle, StatusOut out) {
    const Status status = result_of(request, handle);
    out.set(status);
    if (status.error != 0) throw error_with(status.error);
}

bool complete_one(auto way, auto& handle, Name name, StatusOut out) {
    Request* request = active_request(handle, name);
    if (request == nullptr) {
        out.set_empty();
        return true;
    }
    const auto done = [request] { return request->done(); };
    const Ref<Request> kept(done() ? nullptr : request);  // Its completion callback may collect it meanwhile.
    if (kept && !pass_time(way, done, *request, std::span(&handle, request->runs_callbacks ? 1 : 0))) return false;
    hand_over(*request, handle, out);
    return true;
}

/// Fills an array of statuses. Their MPI_ERROR fields are written only if a request has failed.
class Statuses {
public:
    Statuses(ArrayArgument<MPI_Status> array, int most)
        : array_(array.pointer == MPI_STATUSES_IGNORE ? nullptr : array.first(most).data()) {}

    void add_empty() { at(count_++).set_empty(); }

    void add(const Status& status, Name name) {
        at(count_).set(status);
        if (status.error != 0) note_failure(status.error, name);
        if (!failure_.empty()) at(count_).set_error(status.error);
        ++count_;
    }

    void raise_any_failure() const {
        if (failure_.empty()) return;
        Entry::current().note_in_status(first_error_);
        fail(Err::in_status, "{}", failure_);
    }

private:
    [[nodiscard]] StatusOut at(int index) const {
        return StatusOut(array_ != nullptr ? array_ + index : MPI_STATUS_IGNORE);
    }

    [[gnu::cold, gnu::noinline]] void note_failure(ErrorCode error, Name name) {
        name_failing_call(error, Call::current()->name());
        if (!failure_.empty()) return;
        first_error_ = error;
        const char* error_class = is_library_code(error) ? name_of(class_of(error)) : "the program's code";
        failure_ = text("{} failed with {}: {}", name.spelled(), error_class, error_with(error).what());
        for (int earlier = 0; earlier < count_; ++earlier) at(earlier).set_error(0);
    }

    MPI_Status* array_;
    int count_ = 0;
    ErrorCode first_error_ = 0;
    std::string failure_;
};

/// Calls `before(request)` for each that is active, and then takes its result.
template <class HandleType>
void hand_over_all(Span<HandleType> handles, ArrayArgument<MPI_Status> array, auto before) {
    Statuses statuses(array, handles.count());
    for (int i = 0; i < handles.count(); ++i) {
        Request* request = active_request(handles[i], handles.name_of(i));
        if (request == nullptr) {
            statuses.add_empty();
            continue;
        }
        before(*request);
        statuses.add(result_of(*request, handles[i]), handles.name_of(i));
    }
    statuses.raise_any_failure();
}

/// Takes no result unless all are done.
template <class HandleType>
[[gnu::noinline]] void complete_all(auto way, AllOf<HandleType>& all, int& flag, ArrayArgument<MPI_Status> statuses) {
    flag = pass_time(way, [&] { return all.done(); }, all, all.with_callbacks());
    if (flag != 0)
        hand_over_all(all.handles, statuses,
                      [&](const Request& request) { flag &= !request.operation().interrupted(); });
}

template <class HandleType>
void complete_any(auto way, Span<HandleType> handles, int& index, int& flag, StatusOut status) {
    AnyOf any(handles);
    index = MPI_UNDEFINED;
    flag = any.look() || pass_time(way, [&] { return any.done(); }, any, any.with_callbacks());
    if (flag == 0) return any.note_failure();
    index = any.index();
    if (index == MPI_UNDEFINED) return status.set_empty();
    Request& request = *active_request(handles[index], handles.name_of(index));
    flag = !request.operation().interrupted();
    hand_over(request, handles[index], status);
}

template <class HandleType>
void complete_some(auto way, Span<HandleType> handles, int& outcount, ArrayArgument<int> index_array,
                   ArrayArgument<MPI_Status> array) {
    const Span<int> indices = index_array.first(handles.count());
    Statuses statuses(array, handles.count());
    AnyOf any(handles);
    int found = any.list_done(indices);
    outcount = found > 0 || any.pending() ? 0 : MPI_UNDEFINED;
    while (found == 0 && any.pending() && pass_time(way, [&] { return any.done(); }, any, any.with_callbacks()))
        found = any.list_done(indices, any.index());
    if (found == 0 && any.pending()) any.note_failure();
    for (const int i : indices.first(found)) {
        Request* request = active_request(handles[i], handles.name_of(i));
        if (request == nullptr) continue;  // The array has a persistent request twice.
        indices[outcount++] = i;
        statuses.add(result_of(*request, handles[i]), handles.name_of(i));
    }
    statuses.raise_any_failure();
}

void try_one(auto way, auto& handle, Name name, int& flag, StatusOut status) {
    flag = 1;  // Also if the request has failed.
    try {
        flag = complete_one(way, handle, name, status);
    } catch (const Error& error) {
        flag = error.code() != code_of(Err::proc_failed_pending);
        throw;
    }
}

void wait(HandleInOut<Request> request, StatusOut status) {
    complete_one(ByWaiting{}, request.handle, request.name, status);
}
void test(HandleInOut<Request> request, int& flag, StatusOut status) {
    try_one(ByTesting{}, request.handle, request.name, flag, status);
}
void wait_timeout(HandleInOut<Request> request, Named<double> seconds, int& flag, StatusOut status) {
    try_one(WithLimit(seconds), request.handle, request.name, flag, status);
}
void request_get_status(const Named<MPI_Request>& request, int& flag, StatusOut status) {
    try_one(ByTesting{}, request.value, request.name, flag, status);
}

void waitall(int /*count*/, Span<MPI_Request> requests, ArrayArgument<MPI_Status> statuses) {
    AllOf all(requests);
    Worker& awaited = all.likely_worker();
    const InProgress in_progress(awaited);
    if (int flag = 0; !all.with_callbacks().empty()) [[unlikely]]
        return complete_all(ByWaiting{}, all, flag, statuses);
    awaited.stream_left = all.unfinished_at_first();
    // Each is collected as soon as it is done, so that little is left to do after the last.
    hand_over_all(requests, statuses, [&](const Request& request) {
        wait_until(awaited, [&] { return request.done(); }, all, requests.count() - 1);
    });
}

template <class HandleType>
void testall(int /*count*/, Span<HandleType> requests, int& flag, ArrayArgument<MPI_Status> statuses) {
    AllOf all(requests);
    complete_all(ByTesting{}, all, flag, statuses);
}

void waitall_timeout(int /*count*/, Span<MPI_Request> requests, Named<double> seconds, int& flag,
                     ArrayArgument<MPI_Status> statuses) {
    AllOf all(requests);
    complete_all(WithLimit(seconds), all, flag, statuses);
}

void waitany(int /*count*/, Span<MPI_Request> requests, int& index, StatusOut status) {
    int flag = 0;
    complete_any(ByWaiting{}, requests, index, flag, status);
}

template <class HandleType>
void testany(int /*count*/, Span<HandleType> requests, int& index, int& flag, StatusOut status) {
    complete_any(ByTesting{}, requests, index, flag, status);
}

void waitany_timeout(int /*count*/, Span<MPI_Request> requests, Named<double> seconds, int& index, int& flag,
                     StatusOut status) {
    complete_any(WithLimit(seconds), requests, index, flag, status);
}

void waitsome(int /*count*/, Span<MPI_Request> requests, int& outcount, ArrayArgument<int> indices,
              ArrayArgument<MPI_Status> statuses) {
    complete_some(ByWaiting{}, requests, outcount, indices, statuses);
}

template <class HandleType>
void testsome(int /*count*/, Span<HandleType> requests, int& outcount, ArrayArgument<int> indices,
              ArrayArgument<MPI_Status> statuses) {
    complete_some(ByTesting{}, requests, outcount, indices, statuses);
}

void get_event_fd(int& descriptor) { descriptor = worker().arm_event_descriptor(); }

constexpr auto request_get_status_all = testall<const MPI_Request>;
constexpr auto request_get_status_any = testany<const MPI_Request>;
constexpr auto request_get_status_some = testsome<const MPI_Request>;

Request& startable(MPI_Request handle, Name name) {
    Request& request = object<Request>(handle, name);
    blame(request.scope.get());
    if (!request.persistent) fail(Err::request, "{} is not a persistent request", name.spelled());
    if (request.continued) refuse_continued(request, name);
    if (request.active())
        fail(Err::request, "{} is still active; wait for it before starting it again", name.spelled());
    return request;
}

void start_again(Request& request) {
    if (request.staging) request.staging->fill();
    request.start();
}

void start(HandleInOut<Request> request) { start_again(startable(request.handle, request.name)); }

void startall(int count, Span<MPI_Request> requests) {
    for (int i = 0; i < count; ++i) startable(requests[i], requests.name_of(i));
    for (int i = 0; i < count; ++i) start_again(startable(requests[i], requests.name_of(i)));
}

void refuse_if_collective(const Request& request, const char* action) {
    blame(request.scope.get());
    if (request.collective && request.active())
        fail(Err::request, "request is an active collective or partitioned one, which cannot be {}", action);
}

void cancel(HandleInOut<Request> request) {
    refuse_if_collective(*request, "cancelled");
    if (!request->active()) fail(Err::request, "request is inactive, so there is nothing to cancel");
    request->cancel();
    worker().stir();
}

void request_free(HandleInOut<Request> handle) {
    const Ref<Request> request(*handle);
    if (request->continued) refuse_continued(*request, handle.name);
    // Programs free one that MPI_Request_get_status has found complete, which does no harm.
    if (!request->done()) refuse_if_collective(*request, "freed");
    if (request->staging && request->active() && request->staging->receives()) {
        if (!request->done()) {
            fail(Err::request,
                 "request is still receiving into a copy of an array section, whose data would be lost; complete it "
                 "with MPI_Wait or MPI_Test");
        }
        request->staging->write_back();
    }
    handle.close();
    request->abandon(worker());
}

void grequest_start(Named<MPI_Grequest_query_function*> query, Named<MPI_Grequest_free_function*> free,
                    Named<MPI_Grequest_cancel_function*> cancel, void* state, HandleOut<Request> out) {
    // As in the other MPIs, a null callback is one with nothing to do.
    const auto call = [state](auto function, auto... arguments) {
        return function.value != nullptr ? Abi::to_core<Err>(call_back(function.value, state, arguments...)) : 0;
    };
    const auto query_status = [=] {
        MPI_Status status{};
        StatusOut(&status).set_empty();
        const ErrorCode error = call(query, &status);
        return Status{Abi::to_core<RankFamily>(status.MPI_SOURCE), Abi::to_core<TagFamily>(status.MPI_TAG), error,
                      Abi::cancelled_in(status), Abi::bytes_in(status)};
    };
    const Ref<Request> request = make<GeneralizedRequest>(GeneralizedRequest::Callbacks{
        query_status, [=] { return call(free); }, [=](bool complete) { return call(cancel, complete ? 1 : 0); }});
    request->start();
    out.set(request);
}

void grequest_complete(Request& request) {
    auto* generalized = dynamic_cast<GeneralizedRequest*>(&request);
    if (generalized == nullptr) fail(Err::request, "request is not a generalized request");
    worker().stir();  // First, because completing may fail after the request is done.
    generalized->complete();
}

}  // namespace
}  // namespace chorus::api

void chorus_stage_request(int request, chorus::Staging* staging) {
    using namespace chorus;
    const Call call(__func__);
    std::unique_ptr<Staging> owned(staging);
    const auto handle = api::Abi::from_int<Kind::request, MPI_Request>(request);
    Request& owner = *Object::find<Request>(api::Abi::number_of<Kind::request>(handle));
    // Sends that were complete when they started share one request, so that cannot own anything. Under --check
    // they do not, and the copy is looked at again when the program completes the request.
    if (owner.active() && owner.done() && !process.checking) return owned->write_back();
    owner.staging = std::move(owned);
}

#include "generated/requests.inc"
