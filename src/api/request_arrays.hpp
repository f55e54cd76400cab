// Arrays of requests, as conditions to wait for and as the subjects of reports.
#pragma once

#include "api/entry.hpp"
#include "engine/request/send_buffer.hpp"

namespace chorus::api {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_continued(const Request& request, Name name) {
    if (request.scope) Entry::current().raise_on(*request.scope);
    fail(Err::request, "{} has a continuation, which will complete it; wait for the continuation request instead",
         name.spelled());
}

/// Null for a handle that has nothing to wait for: it is null, or inactive. A caller that may change the handle means
/// to collect the request, so it fails on one that has a continuation.
template <class HandleType>
Request* active_request(HandleType& handle, Name name) {
    if (handle == MPI_REQUEST_NULL) return nullptr;
    Request& request = object<Request>(handle, name);
    if (!std::is_const_v<HandleType> && request.continued) [[unlikely]]
        refuse_continued(request, name);
    return request.active() ? &request : nullptr;
}

/// The same for conditions and reports, which must not fail.
inline Request* find_active_request(MPI_Request handle) {
    Request* request = Object::find<Request>(number_of<Request>(handle));
    return request != nullptr && request->active() ? request : nullptr;
}

template <class HandleType>
class RequestArray {
public:
    /// For pass_time().
    [[nodiscard]] std::span<const MPI_Request> with_callbacks() const {
        return {handles.data(), runs_callbacks_ ? handles.size() : 0};
    }

    const Span<HandleType> handles;

protected:
    explicit RequestArray(Span<HandleType> handles) : handles(handles) {}

    [[nodiscard]] Request* checked(int index) const { return active_request(handles[index], handles.name_of(index)); }

    void describe(Needs& needs) const {
        for (const MPI_Request handle : handles) {
            if (const Request* request = find_active_request(handle)) needs.add(*request);
        }
    }

    bool runs_callbacks_ = false;
};

template <class HandleType>
class AllOf : public RequestArray<HandleType> {
public:
    /// Checks every handle.
    explicit AllOf(Span<HandleType> handles) : RequestArray<HandleType>(handles) {
        for (int i = 0; i < handles.count(); ++i) {
            const Request* request = this->checked(i);
            if (request == nullptr) continue;
            this->runs_callbacks_ |= request->runs_callbacks;
            unfinished_at_first_ += request->done() ? 0 : 1;
            last_active_ = request;
        }
    }

    [[nodiscard]] int unfinished_at_first() const { return unfinished_at_first_; }

    /// That of one of the requests. Only for before anything has been waited for.
    [[nodiscard]] Worker& likely_worker() const {
        if (Side::held != nullptr) return Side::held->worker;
        return last_active_ != nullptr ? worker_of(*last_active_) : worker();
    }

    bool done() {
        if (!advance()) return false;
        if (!this->runs_callbacks_ && !worker().failures.any()) return true;
        settled_ = 0;  // A continuation request can stop being done, and so can an interrupted receive.
        return advance();
    }

    void operator()(Needs& needs) const { this->describe(needs); }

private:
    bool advance() {
        for (; settled_ < this->handles.count(); ++settled_) {
            const Request* request = find_active_request(this->handles[settled_]);
            if (request != nullptr && !request->done()) return false;
        }
        return true;
    }

    const Request* last_active_ = nullptr;
    int settled_ = 0;
    int unfinished_at_first_ = 0;
};

/// One pass, look() or list_done(), has the pending requests watched. After that, done() takes constant time.
template <class HandleType>
class AnyOf : public RequestArray<HandleType> {
public:
    using RequestArray<HandleType>::handles;

    explicit AnyOf(Span<HandleType> handles) : RequestArray<HandleType>(handles) {}

    /// Says whether there is no need to wait: a request is done, or none is active.
    bool look() {
        const bool is_long = handles.count() > short_length;
        int i = next_from(0);
        if (!is_long) {
            for (int later = i + 1; later < handles.count(); ++later) static_cast<void>(this->checked(later));
        } else if (i < handles.count()) {
            // Taking in all that has arrived costs less than passing over the pending requests for each message.
            if (const Request* first = this->checked(i); first == nullptr || !first->done()) catch_up();
        }
        seen_ = watch_.count();
        for (; i < handles.count(); i = next_from(i + 1)) {
            if (!done_else_watched(this->checked(i), i)) continue;
            index_ = i;
            return true;
        }
        return !pending_;
    }

    /// Checks every handle, writes the indices of the requests that are done, and says how many those are. A request
    /// that the caller has `seen_done` counts even if it has got another callback since.
    int list_done(std::span<int> indices, int seen_done = MPI_UNDEFINED) {
        catch_up();  // So that a busy request does not keep the others from being reported.
        seen_ = watch_.count();
        int found = 0;
        for (int i = next_from(0); i < handles.count(); i = next_from(i + 1)) {
            Request* request = this->checked(i);
            if (done_else_watched(request, i) || (i == seen_done && request != nullptr && request->runs_callbacks))
                indices[found++] = i;
        }
        return found;
    }

    bool done() {
        if (is_done(index_)) return true;
        if (watch_.count() == seen_ && all_watched_ && index_ == MPI_UNDEFINED) return false;
        seen_ = watch_.count();
        index_ = is_done(watch_.latest_position()) ? watch_.latest_position() : search();
        return index_ != MPI_UNDEFINED;
    }

    /// For a test that has found nothing. mpiexec knows a rank that only polls by one empty test for each poll.
    void note_failure() const {
        std::atomic<std::uint32_t>& tests = worker().job.state->empty_tests;
        if (polled_in_vain_) tests.store(tests.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }

    /// Whether a pass has met an active request that is not done.
    [[nodiscard]] bool pending() const { return pending_; }

    /// That of a request that is done, or MPI_UNDEFINED.
    [[nodiscard]] int index() const { return index_; }

    void operator()(Needs& needs) const {
        needs.one_is_enough = true;
        this->describe(needs);
    }

private:
    /// Up to this length it costs little to check the handles after the first request that is done, too.
    static constexpr int short_length = 16;

    void catch_up() { polled_in_vain_ = !worker().catch_up(); }

    /// Skips null handles, of which a loop over MPI_Waitany leaves long runs.
    [[nodiscard]] int next_from(int i) const {
        if (i < handles.count() && handles[i] != MPI_REQUEST_NULL) return i;
        constexpr int stride = 8;
        for (; i + stride <= handles.count(); i += stride) {
            std::uintptr_t differences = 0;
#pragma GCC unroll 8
            for (int k = 0; k < stride; ++k) differences |= bits_of(handles[i + k]) ^ bits_of(MPI_REQUEST_NULL);
            if (differences != 0) break;
        }
        while (i < handles.count() && handles[i] == MPI_REQUEST_NULL) ++i;
        return i;
    }

    static auto bits_of(MPI_Request handle) {
        return std::bit_cast<std::conditional_t<std::is_pointer_v<MPI_Request>, std::uintptr_t, unsigned>>(handle);
    }

    bool done_else_watched(Request* request, int i) {
        if (request == nullptr) return false;
        if (request->done()) return true;
        pending_ = true;
        this->runs_callbacks_ |= request->runs_callbacks;
        if (!watch_.watch(request->operation(), i)) all_watched_ = false;
        return false;
    }

    [[nodiscard]] bool is_done(int i) const {
        const Request* request = i >= 0 && i < handles.count() ? find_active_request(handles[i]) : nullptr;
        return request != nullptr && request->done();
    }

    /// For when the latest completion was in another array, or a request cannot be watched.
    int search() {
        for (int i = next_from(0); i < handles.count(); i = next_from(i + 1)) {
            if (done_else_watched(find_active_request(handles[i]), i)) return i;
        }
        return MPI_UNDEFINED;
    }

    CompletionWatch& watch_ = worker().service<RequestService>().completions;
    std::uint64_t seen_ = 0;  ///< The watch's count when the array was last looked at.
    int index_ = MPI_UNDEFINED;
    bool pending_ = false;
    bool polled_in_vain_ = false;
    bool all_watched_ = true;
};

}  // namespace chorus::api
