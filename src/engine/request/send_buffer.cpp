#include "engine/request/send_buffer.hpp"

#include "engine/progress/wait.hpp"

namespace chorus {
namespace {

struct Finished final : Schedule::Condition {
    explicit Finished(const Operation& operation) : operation(operation) {}
    bool holds() override { return operation.done(); }
    const Operation& operation;
};

template <class Copies>
Task await_all(Schedule& schedule, const Copies& copies) {
    for (const auto& copy : copies) {
        Finished sent(copy->send);
        co_await schedule.until(sent);
    }
}

}  // namespace

SendBuffer::Copy::Copy(Endpoint& to, Envelope envelope, const Buffer& original)
    : Object(Kind::request), data(original.size()), send(to, envelope, bytes_of_all(data)) {
    original.pack(data.data());
}

void SendBuffer::attach(Attachment attachment) {
    if (attached()) fail(Err::buffer, "a buffer is attached already; detach it first");
    attachment_ = attachment;
}

SendBuffer::Attachment SendBuffer::detach() {
    flush();
    return std::exchange(attachment_, std::nullopt).value_or(Attachment{});
}

void SendBuffer::send(Endpoint& to, Envelope envelope, const Buffer& data) {
    if (!attachment_)
        fail(Err::buffer, "no buffer is attached for this send of {} bytes; call MPI_Buffer_attach", data.size());
    const Attachment buffer = *attachment_;
    const auto fits = [&] { return buffer.automatic || data.size() <= buffer.size - used_; };
    const auto held = [&] { return used_ + std::ssize(copies_) * Count{sizeof(Copy)}; };
    if (!fits() || held() > next_sweep_) {
        const Callbacks::HoldBack completions(to.worker.main.callbacks);
        to.worker.main.catch_up();
        drop_sent();
        next_sweep_ = 2 * held() + 64 * KiB;
    }
    if (!fits()) {
        fail(Err::buffer, "the message has {} bytes, but only {} of the attached buffer's {} are free", data.size(),
             buffer.size - used_, buffer.size);
    }
    if (Send::at_once(to, envelope, data)) return;
    copies_.push_back(make<Copy>(to, envelope, data));
    used_ += data.size();
    copies_.back()->send.start();
}

void SendBuffer::flush() {
    for (const Ref<Copy>& copy : std::vector(copies_)) wait_for(copy->send.destination().worker, copy->send);
    drop_sent();
}

Ref<Request> SendBuffer::start_flush(Worker& worker, ErrorScope* scope) {
    const Ref<Request> request = make_task_request(
        worker, scope, [copies = copies_](Schedule& schedule) { return await_all(schedule, copies); });
    request->start();
    return request;
}

void SendBuffer::drop_sent() {
    std::erase_if(copies_, [&](const Ref<Copy>& copy) {
        if (copy->send.done()) used_ -= static_cast<Count>(copy->data.size());
        return copy->send.done();
    });
}

}  // namespace chorus
