// Requests: operations that the program holds a handle to.
#pragma once

#include <functional>

#include "engine/needs.hpp"
#include "engine/request/staging.hpp"
#include "engine/task/schedule.hpp"
#include "object/error_handler.hpp"

namespace chorus {

class Request : public Object, public Pooled {
public:
    static constexpr Kind kind = Kind::request;

    /// Whether it has been started, and its result not yet collected.
    [[nodiscard]] bool active() const { return active_; }
    [[nodiscard]] bool done() const { return operation_.done(); }

    void start() {
        launch();
        active_ = true;
    }

    /// The result of a request that is done. Collecting it also makes the request inactive.
    virtual Status peek() { return operation_.status; }
    virtual Status collect() {
        active_ = false;
        // Field by field, because a wider load would stall on a status that has just been written.
        const Status& status = operation_.status;
        return {status.source, status.tag, status.error, status.cancelled, status.bytes};
    }

    virtual void cancel() {}

    /// As in Operation.
    virtual void abort(ErrorCode error) { operation_.abort(error); }
    [[nodiscard]] Operation& operation() const { return operation_; }

    /// Says what it still waits for.
    virtual void describe(Needs& needs) const { needs.add(operation_); }

    /// For when the program frees its handle: keeps an active request alive until it is done.
    virtual void abandon(Worker& worker);

    /// Waits for the abandoned requests that can still finish.
    static void finish_abandoned(Worker& worker);

    /// Whether it waits for something that may never come, so that finalizing must not wait for it.
    [[nodiscard]] virtual bool open_ended() const { return false; }

    /// Where the error in its result is raised. May be null.
    [[nodiscard]] virtual ErrorScope* scope_of_failure() const { return scope.get(); }

    const Ref<ErrorScope> scope;  ///< Where its errors are raised. May be null.
    std::unique_ptr<Staging> staging;
    bool persistent = false;
    bool collective = false;      ///< It may be neither cancelled nor freed while it is active.
    bool continued = false;       ///< A CompletionCallback will collect it, so the program may not.
    bool runs_callbacks = false;  ///< It is a ContinuationRequest.

protected:
    /// `operation` is a member of the derived class.
    Request(ErrorScope* scope, Operation& operation, int side = 0) : Object(kind), scope(scope), operation_(operation) {
        set_side(side);
    }

    virtual void launch() = 0;

private:
    bool active_ = false;
    Operation& operation_;
};

/// Has nothing to wait for: a transfer with MPI_PROC_NULL, for one.
class FinishedRequest final : public Request {
public:
    explicit FinishedRequest(ErrorScope* scope, const Status& status = {}, int side = 0)
        : Request(scope, outcome_, side) {
        outcome_.status = status;
    }

private:
    void launch() override { outcome_.finish(); }
    Operation outcome_;
};

/// Stands for a run of sends that were complete when they started, so that only the first allocates.
class SentRequest final : public Request {
public:
    /// Active and done. The caller must open a handle to it.
    static Request& on(Worker& worker, ErrorScope& scope) {
        SentRequest*& latest = worker.latest_sent;
        if (latest == nullptr || latest->scope.get() != &scope || latest->has_most_handles()) {
            latest = new SentRequest(worker, scope);
            latest->start();
        }
        return *latest;
    }

    ~SentRequest() override {
        if (worker_.latest_sent == this) worker_.latest_sent = nullptr;
    }

    Status collect() override { return {}; }

private:
    SentRequest(Worker& worker, ErrorScope& scope) : Request(&scope, outcome_, worker.side), worker_(worker) {}
    void launch() override { outcome_.finish(); }

    Worker& worker_;
    Operation outcome_;
};

class SendRequest final : public Request {
public:
    SendRequest(ErrorScope& scope, const Datatype& type, Endpoint& to, Envelope envelope, const Buffer& data,
                bool synchronous)
        : Request(&scope, send_, to.worker.side), type_(type), send_(to, envelope, data, synchronous) {}
    void cancel() override { send_.cancel(); }

private:
    void launch() override { send_.start(); }
    Ref<const Datatype> type_;
    Send send_;
};

class ReceiveRequest : public Request {
public:
    /// One that is `blocking` stands for a call that has no request.
    ReceiveRequest(Worker& worker, ErrorScope& scope, Ref<const Datatype> type, Envelope wanted, const Buffer& buffer,
                   bool blocking = false)
        : Request(&scope, receive_, worker.side), type_(std::move(type)), receive_(worker, wanted, buffer) {
        receive_.resumable = !blocking;
    }
    void cancel() final { receive_.cancel(); }

private:
    friend class MatchedReceiveRequest;

    void launch() override { receive_.start(); }
    [[nodiscard]] bool open_ended() const final { return receive_.awaits_match(); }
    Ref<const Datatype> type_;
    Receive receive_;
};

/// For a message that a probe has matched.
class MatchedReceiveRequest final : public ReceiveRequest {
public:
    MatchedReceiveRequest(Worker& worker, ErrorScope& scope, const Datatype& type, Envelope wanted,
                          const Buffer& buffer, Unexpected::Owned matched)
        : ReceiveRequest(worker, scope, type, wanted, buffer), matched_(std::move(matched)) {}

private:
    void launch() override { receive_.accept(*std::exchange(matched_, {})); }
    Unexpected::Owned matched_;
};

/// Runs `make_task(schedule)` at each start. What `make_task` has captured lives as long as the request.
template <class MakeTask>
class TaskRequest final : public Request {
public:
    TaskRequest(Worker& worker, ErrorScope* scope, MakeTask&& make_task)
        : Request(scope, schedule_), make_task_(std::move(make_task)), schedule_(worker) {}
    void cancel() override { schedule_.cancel(); }

private:
    void launch() override {
        schedule_.start([this] { return make_task_(schedule_); });
    }
    MakeTask make_task_;
    Schedule schedule_;
};

template <class MakeTask>
Ref<Request> make_task_request(Worker& worker, ErrorScope* scope, MakeTask&& make_task) {
    return new TaskRequest<MakeTask>(worker, scope, std::forward<MakeTask>(make_task));
}

/// A request whose work the program does itself. The binding wraps the program's callbacks.
class GeneralizedRequest final : public Request {
public:
    struct Callbacks {
        std::function<Status()> query;
        std::function<ErrorCode()> free;
        std::function<ErrorCode(bool complete)> cancel;
    };

    explicit GeneralizedRequest(Callbacks callbacks) : Request(nullptr, outcome_), callbacks_(std::move(callbacks)) {}

    void complete();
    Status peek() override { return outcome_.aborted() ? outcome_.status : callbacks_.query(); }
    Status collect() override;
    void cancel() override;
    void abandon(Worker& worker) override;
    void describe(Needs& needs) const override { needs.add("a generalized request"); }

private:
    void launch() override {}
    void free_state();

    Callbacks callbacks_;
    Operation outcome_;
    bool abandoned_ = false;
};

}  // namespace chorus
