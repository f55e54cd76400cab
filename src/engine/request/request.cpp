#include "engine/request/request.hpp"

#include "engine/progress/wait.hpp"
#include "engine/request/send_buffer.hpp"

namespace chorus {
namespace {

void drop_finished(std::vector<Ref<Request>>& requests) {
    std::erase_if(requests, [](const Ref<Request>& request) { return request->done(); });
}

}  // namespace

void Request::abandon(Worker& worker) {
    if (!active_ || done()) return;
    std::vector<Ref<Request>>& abandoned = worker.service<RequestService>().abandoned;
    if (abandoned.size() == abandoned.capacity()) {
        // Sweeping only a full list, and leaving it at most half full, costs constant time a request.
        drop_finished(abandoned);
        abandoned.reserve(2 * abandoned.size() + 16);
    }
    abandoned.emplace_back(this);
}

void Request::finish_abandoned(Worker& worker) {
    std::vector<Ref<Request>>& abandoned = worker.service<RequestService>().abandoned;
    for (const Ref<Request>& request : std::vector(abandoned)) {
        wait_until(worker, [&] { return request->done() || request->open_ended(); }, *request);
    }
    drop_finished(abandoned);
}

void GeneralizedRequest::complete() {
    if (outcome_.aborted()) return;
    if (done()) fail(Err::request, "request has been completed already");
    outcome_.finish();
    if (!abandoned_) return;
    const Ref<Request> keep(this);
    close_handle();
    free_state();
}

Status GeneralizedRequest::collect() {
    Request::collect();
    Status status = peek();
    if (const ErrorCode error = callbacks_.free(); error != 0) status.error = error;
    return status;
}

void GeneralizedRequest::cancel() {
    if (const ErrorCode error = callbacks_.cancel(done()); error != 0) throw error_with(error);
}

void GeneralizedRequest::abandon(Worker& /*worker*/) {
    if (done()) return free_state();
    // The program has kept a copy of the handle, to complete the request with.
    abandoned_ = true;
    open_handle();
}

void GeneralizedRequest::free_state() {
    if (const ErrorCode error = callbacks_.free(); error != 0) throw error_with(error);
}

}  // namespace chorus
