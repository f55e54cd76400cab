// Callbacks that the program attaches to requests, and the persistent request that stands for a set of them.
#pragma once

#include <deque>

#include "engine/request/request.hpp"

namespace chorus {

class ContinuationRequest;

/// One callback, which is due once all its requests are done. The binding derives from it.
class CompletionCallback : Pinned, public Pooled, public Links<CompletionCallback>, Continuation {
public:
    /// `data` is how the program knows it. `requests` has a null for each that is not active.
    CompletionCallback(void* data, PoolVector<Ref<Request>> requests) : data_(data), requests_(std::move(requests)) {}
    virtual ~CompletionCallback();

protected:
    /// Gives the program the result of a request, which has been collected. If it is `freed`, its handle is invalid.
    virtual void hand_over(std::size_t index, const Status& status, bool freed) = 0;

    /// Is given the first error among the requests. Returns zero, or the error with which the callback has failed.
    virtual ErrorCode invoke(ErrorCode error, void* data) = 0;

private:
    friend class ContinuationRequest;

    void after(Operation& operation) override;
    void count_down();
    void collect(std::size_t index);

    ContinuationRequest* owner_ = nullptr;
    void* data_;
    PoolVector<Ref<Request>> requests_;  ///< Each turns null when it is collected.
    int unfinished_ = 1;                 ///< One more than there are, until all have been attached.
    ErrorCode error_ = 0;
    Ref<ErrorScope> scope_of_error_;
};

/// Its callbacks run only while it is active. It is done while it has none left, or once one has failed; so, unlike any
/// other request, it can stop being done without having been collected.
class ContinuationRequest final : public Request, CallbackSource {
public:
    /// If it is `poll_only`, only poll() runs its callbacks, and at most `most_per_poll` of them.
    ContinuationRequest(Worker& worker, bool poll_only, int most_per_poll);
    ~ContinuationRequest() override;

    /// Collects the callback's requests that are done already. If all are, the callback runs before this returns,
    /// where that is allowed and it is not `deferred`.
    void attach(std::unique_ptr<CompletionCallback> callback, bool deferred);

    [[nodiscard]] bool poll_only() const { return poll_only_; }
    [[nodiscard]] bool has_due() const { return started_ && !due_.empty(); }

    /// Runs callbacks that are due. The thread must not be in one.
    void poll();

    Status peek() override { return {.error = error_}; }
    Status collect() override;
    void abort(ErrorCode error) override;
    void describe(Needs& needs) const override;
    void abandon(Worker& worker) override;
    [[nodiscard]] bool open_ended() const override;
    [[nodiscard]] ErrorScope* scope_of_failure() const override { return scope_of_error_.get(); }

    /// The data of the callbacks that have failed, oldest first, until the program asks for them.
    std::deque<void*> failed;

private:
    friend class CompletionCallback;

    void launch() override;
    void run_next() override;
    void run(std::unique_ptr<CompletionCallback> callback);
    void make_due(CompletionCallback& callback);
    void note_failure(ErrorCode error, ErrorScope* scope);

    /// Brings `outcome_`, and its place among the worker's sources of callbacks, into line with its state.
    void update();

    /// Whether `holds(request)` for each request that a callback waits for.
    bool all_awaited(auto holds) const;

    Worker& worker_;
    Operation outcome_;
    List<CompletionCallback> waiting_;
    List<CompletionCallback> due_;
    Count outstanding_ = 0;  ///< The callbacks in both lists, and those that are running.
    int most_per_poll_;
    bool poll_only_;
    bool started_ = false;
    bool abandoned_ = false;
    mutable bool visiting_ = false;  ///< Continuation requests can wait for each other in a circle.
    ErrorCode error_ = 0;
    Ref<ErrorScope> scope_of_error_;
};

}  // namespace chorus
