#include "engine/request/continuation.hpp"

#include "engine/worker.hpp"

namespace chorus {

CompletionCallback::~CompletionCallback() {
    for (const Ref<Request>& request : requests_) {
        if (request && request->operation().continuation == this) request->operation().continuation = nullptr;
    }
}

void CompletionCallback::after(Operation& /*operation*/) { count_down(); }

void CompletionCallback::count_down() {
    if (--unfinished_ == 0) owner_->make_due(*this);
}

void CompletionCallback::collect(std::size_t index) {
    const Ref<Request> request = std::move(requests_[index]);
    if (!request) return;
    Status status;
    try {
        status = request->collect();
        if (request->staging) request->staging->write_back();
    } catch (const std::exception& exception) {
        status.error = code_of(exception);
    }
    if (status.error != 0 && error_ == 0) {
        error_ = status.error;
        scope_of_error_ = request->scope_of_failure();
    }
    request->continued = false;
    if (!request->persistent) request->close_handle();
    hand_over(index, status, !request->persistent);
}

ContinuationRequest::ContinuationRequest(Worker& worker, bool poll_only, int most_per_poll)
    : Request(nullptr, outcome_), worker_(worker), most_per_poll_(most_per_poll), poll_only_(poll_only) {
    persistent = true;
    runs_callbacks = true;
}

ContinuationRequest::~ContinuationRequest() {
    worker_.callbacks.withdraw(*this);
    for (List<CompletionCallback>* list : {&waiting_, &due_}) {
        while (!list->empty()) delete &list->pop();
    }
}

void ContinuationRequest::attach(std::unique_ptr<CompletionCallback> callback, bool deferred) {
    const Ref<Request> keep(this);  // A callback may free it.
    callback->owner_ = this;
    ++outstanding_;
    update();
    for (std::size_t index = 0; index < callback->requests_.size(); ++index) {
        Request* request = callback->requests_[index].get();
        if (request == nullptr) {
            callback->hand_over(index, {}, false);
        } else if (request->done()) {
            if (Operation& receive = request->operation(); receive.interrupted()) {  // A callback runs only once.
                receive.reset();
                receive.abort(code_of(Err::proc_failed));
            }
            callback->collect(index);
        } else {
            request->continued = true;
            request->operation().continuation = callback.get();
            ++callback->unfinished_;
        }
    }
    if (callback->unfinished_ == 1 && !deferred && started_ && !poll_only_ && !worker_.callbacks.held_back())
        return run(std::move(callback));
    waiting_.push(*callback);
    callback.release()->count_down();
}

void ContinuationRequest::make_due(CompletionCallback& callback) {
    waiting_.remove(callback);
    due_.push(callback);
    update();
    worker_.stir();
}

void ContinuationRequest::poll() {
    // Those that become due meanwhile wait for the next poll, so that a chain of callbacks cannot hold up a test.
    for (Count left = std::min<Count>(most_per_poll_, outstanding_); left > 0 && has_due(); --left) run_next();
}

void ContinuationRequest::run_next() {
    std::unique_ptr<CompletionCallback> callback(&due_.pop());
    update();
    run(std::move(callback));
}

void ContinuationRequest::run(std::unique_ptr<CompletionCallback> callback) {
    const Ref<Request> keep(this);
    const Callbacks::HoldBack others(worker_.callbacks);
    for (std::size_t index = 0; index < callback->requests_.size(); ++index) callback->collect(index);
    if (const ErrorCode error = callback->invoke(callback->error_, callback->data_); error != 0) {
        failed.push_back(callback->data_);
        note_failure(error, callback->scope_of_error_.get());
    }
    --outstanding_;
    update();
    worker_.stir();
}

void ContinuationRequest::note_failure(ErrorCode error, ErrorScope* scope) {
    if (error_ != 0 || abandoned_) return;
    error_ = error;
    scope_of_error_ = scope;
}

void ContinuationRequest::update() {
    if (has_due() && !poll_only_) {
        worker_.callbacks.offer(*this);
    } else {
        worker_.callbacks.withdraw(*this);
    }
    if (outstanding_ > 0 && error_ == 0) {
        outcome_.reset();
    } else if (!outcome_.done()) {
        outcome_.finish();
    }
}

void ContinuationRequest::launch() {
    started_ = true;
    if (error_ == 0) scope_of_error_ = {};
    update();
    if (has_due()) worker_.stir();
}

Status ContinuationRequest::collect() {
    Request::collect();
    const Status status = peek();
    started_ = false;
    error_ = 0;
    update();
    return status;
}

void ContinuationRequest::abort(ErrorCode error) {
    if (done()) return;
    note_failure(error, nullptr);
    update();
}

void ContinuationRequest::abandon(Worker& worker) {
    // The program can no longer start it, poll it, or hear of a failure.
    abandoned_ = true;
    poll_only_ = false;
    error_ = 0;
    start();
    Request::abandon(worker);
}

bool ContinuationRequest::all_awaited(auto holds) const {
    if (std::exchange(visiting_, true)) return true;
    const auto passes = [&](const Ref<Request>& request) { return !request || request->done() || holds(*request); };
    bool all = true;
    for (auto callback = waiting_.begin(); all && callback != nullptr; ++callback)
        all = std::ranges::all_of((*callback).requests_, passes);
    visiting_ = false;
    return all;
}

void ContinuationRequest::describe(Needs& needs) const {
    all_awaited([&](const Request& request) {
        needs.add(request);
        return true;
    });
    if (worker_.callbacks.held_back()) needs.add("continuations, which cannot run inside the one that it is in");
}

bool ContinuationRequest::open_ended() const {
    if (!due_.empty() || !all_awaited([](const Request& request) { return request.open_ended(); })) return false;
    Count running = outstanding_;
    for ([[maybe_unused]] const CompletionCallback& callback : waiting_) --running;
    return running == 0;
}

}  // namespace chorus
