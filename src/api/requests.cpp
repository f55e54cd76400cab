// Completing, starting and cancelling requests.
#include "api/entry.hpp"
#include "engine/wait.hpp"

namespace chorus::api {
namespace {

/// Null for a handle that has nothing to wait for: it is null, or inactive.
Request* active(MPI_Request handle, Name name) {
    if (is_null<Request>(handle)) return nullptr;
    Request& request = object<Request>(handle, name);
    return request.active() ? &request : nullptr;
}

[[gnu::noinline]] void blame(const Request& request) {
    if (request.scope) Entry::current().raise_on(*request.scope);
}

/// The result of a request that is done. With a handle that may be changed, the request is then freed or made inactive.
template <class HandleType>
Status result_of(Request& request, HandleType& handle) {
    constexpr bool collects = !std::is_const_v<HandleType>;
    const Status status = collects ? request.collect() : request.peek();
    if (request.staging) [[unlikely]]
        request.staging->write_back();
    if (status.error != 0) blame(request);
    if constexpr (collects) {
        if (!request.persistent) {
            handle = MPI_REQUEST_NULL;
            request.close_handle();
        }
    }
    return status;
}

/// The three ways of completing differ only in how they pass the time until a condition holds.
constexpr auto by_waiting = [](auto done, const auto& subject) {
    wait_until(done, subject);
    return true;
};
constexpr auto by_testing = [](auto done, const auto& subject) { return chorus::test(done, subject); };

bool complete_one(auto pass_time, auto& handle, Name name, StatusOut out) {
    Request* request = active(handle, name);
    if (request == nullptr) {
        out.set_empty();
        return true;
    }
    if (!pass_time([&] { return request->done(); }, *request)) return false;
    const Status status = result_of(*request, handle);
    out.set(status);
    if (status.error != 0) throw Error(status.error);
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
        if (!failure_.empty()) fail(Err::in_status, "{}", failure_);
    }

private:
    [[nodiscard]] StatusOut at(int index) const {
        return StatusOut(array_ != nullptr ? array_ + index : MPI_STATUS_IGNORE);
    }

    [[gnu::cold, gnu::noinline]] void note_failure(ErrorCode error, Name name) {
        name_failing_call(error, Call::current()->name());
        if (!failure_.empty()) return;
        const char* error_class = is_library_code(error) ? name_of(class_of(error)) : "the program's code";
        failure_ = text("{} failed with {}: {}", name.spelled(), error_class, Error(error).what());
        for (int earlier = 0; earlier < count_; ++earlier) at(earlier).set_error(0);
    }

    MPI_Status* array_;
    int count_ = 0;
    std::string failure_;
};

/// An array of requests, every handle of which has been checked.
template <class HandleType>
class Requests {
public:
    explicit Requests(Span<HandleType> handles) : handles_(handles) {
        for (int i = 0; i < handles.count(); ++i) any_active_ |= at(i) != nullptr;
    }

    [[nodiscard]] auto all() const {
        return [this](Needs& needs) { describe(needs, false); };
    }
    [[nodiscard]] auto any_one() const {
        return [this](Needs& needs) { describe(needs, true); };
    }

    /// Collects each as soon as it is done, so that little is left to do after the last.
    void complete_all(ArrayArgument<MPI_Status> array) const {
        Statuses statuses(array, handles_.count());
        for (int i = 0; i < handles_.count(); ++i) {
            Request* request = at(i);
            if (request == nullptr) {
                statuses.add_empty();
                continue;
            }
            wait_until([request] { return request->done(); }, all());
            statuses.add(result_of(*request, handles_[i]), handles_.name_of(i));
        }
        statuses.raise_any_failure();
    }

    void complete_all_if_done(int& flag, ArrayArgument<MPI_Status> array) const {
        int settled = 0;
        const auto all_done = [&] {
            for (; settled < handles_.count(); ++settled) {
                if (const Request* request = at(settled); request != nullptr && !request->done()) return false;
            }
            return true;
        };
        flag = chorus::test(all_done, all());
        if (flag != 0) complete_all(array);
    }

    void complete_any(auto pass_time, int& index, int& flag, StatusOut status) const {
        index = MPI_UNDEFINED;
        flag = !any_active_ || pass_time([&] { return (index = first_done()) != MPI_UNDEFINED; }, any_one());
        if (!any_active_) status.set_empty();
        if (index != MPI_UNDEFINED) complete_one(pass_time, handles_[index], handles_.name_of(index), status);
    }

    void complete_some(auto pass_time, int& outcount, ArrayArgument<int> index_array,
                       ArrayArgument<MPI_Status> array) const {
        const Span<int> indices = index_array.first(handles_.count());
        Statuses statuses(array, handles_.count());
        outcount = any_active_ ? 0 : MPI_UNDEFINED;
        if (!any_active_ || !pass_time([&] { return first_done() != MPI_UNDEFINED; }, any_one())) return;
        catch_up();  // So that a busy request does not keep the others from being reported.
        for (int i = 0; i < handles_.count(); ++i) {
            Request* request = at(i);
            if (request == nullptr || !request->done()) continue;
            indices[outcount++] = i;
            statuses.add(result_of(*request, handles_[i]), handles_.name_of(i));
        }
        statuses.raise_any_failure();
    }

private:
    [[nodiscard]] Request* at(int index) const { return active(handles_[index], handles_.name_of(index)); }

    void describe(Needs& needs, bool one_is_enough) const {
        needs.one_is_enough = one_is_enough;
        for (int i = 0; i < handles_.count(); ++i) {
            if (const Request* request = at(i)) needs.add(*request);
        }
    }

    [[nodiscard]] int first_done() const {
        for (int i = 0; i < handles_.count(); ++i) {
            if (const Request* request = at(i); request != nullptr && request->done()) return i;
        }
        return MPI_UNDEFINED;
    }

    Span<HandleType> handles_;
    bool any_active_ = false;
};

void test_one(auto& handle, Name name, int& flag, StatusOut status) {
    flag = 1;  // Also if the request has failed.
    flag = complete_one(by_testing, handle, name, status);
}

void wait(HandleInOut<Request> request, StatusOut status) {
    complete_one(by_waiting, request.handle, request.name, status);
}
void test(HandleInOut<Request> request, int& flag, StatusOut status) {
    test_one(request.handle, request.name, flag, status);
}
void request_get_status(const Named<MPI_Request>& request, int& flag, StatusOut status) {
    test_one(request.value, request.name, flag, status);
}

void waitall(int /*count*/, Span<MPI_Request> requests, ArrayArgument<MPI_Status> statuses) {
    const Send::Attendance attendance;
    Requests(requests).complete_all(statuses);
}

template <class HandleType>
void testall(int /*count*/, Span<HandleType> handles, int& flag, ArrayArgument<MPI_Status> statuses) {
    Requests(handles).complete_all_if_done(flag, statuses);
}

void waitany(int /*count*/, Span<MPI_Request> requests, int& index, StatusOut status) {
    int flag = 0;
    Requests(requests).complete_any(by_waiting, index, flag, status);
}

template <class HandleType>
void testany(int /*count*/, Span<HandleType> requests, int& index, int& flag, StatusOut status) {
    Requests(requests).complete_any(by_testing, index, flag, status);
}

void waitsome(int /*count*/, Span<MPI_Request> requests, int& outcount, ArrayArgument<int> indices,
              ArrayArgument<MPI_Status> statuses) {
    Requests(requests).complete_some(by_waiting, outcount, indices, statuses);
}

template <class HandleType>
void testsome(int /*count*/, Span<HandleType> requests, int& outcount, ArrayArgument<int> indices,
              ArrayArgument<MPI_Status> statuses) {
    Requests(requests).complete_some(by_testing, outcount, indices, statuses);
}

constexpr auto request_get_status_all = testall<const MPI_Request>;
constexpr auto request_get_status_any = testany<const MPI_Request>;
constexpr auto request_get_status_some = testsome<const MPI_Request>;

Request& startable(MPI_Request handle, Name name) {
    Request& request = object<Request>(handle, name);
    blame(request);
    if (!request.persistent) fail(Err::request, "{} is not a persistent request", name.spelled());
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
    blame(request);
    if (request.collective && request.active())
        fail(Err::request, "request is an active collective or partitioned one, which cannot be {}", action);
}

void cancel(HandleInOut<Request> request) {
    refuse_if_collective(*request, "cancelled");
    if (!request->active()) fail(Err::request, "request is inactive, so there is nothing to cancel");
    request->cancel();
}

void request_free(HandleInOut<Request> handle) {
    const Ref<Request> request(*handle);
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
    request->abandon();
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
    generalized->complete();
}

}  // namespace
}  // namespace chorus::api

void chorus_stage_request(int request, chorus::Staging* staging) {
    using namespace chorus;
    const Call call(__func__);
    std::unique_ptr<Staging> owned(staging);
    Request& owner = *Object::find<Request>(request);
    // Sends that were complete when they started share one request, so that cannot own anything.
    if (owner.active() && owner.done()) return owned->write_back();
    owner.staging = std::move(owned);
}

#include "generated/requests.inc"
