#include "engine/protocol/send.hpp"

#include <algorithm>

#include "engine/protocol/device_routes.hpp"

namespace chorus {

namespace {

/// Short enough that the receiver copies one chunk while the sender copies the next, for most of the message.
Count chunk_size(const Link& link, const Buffer& message) {
    if (link.takes_long_payloads) return message.contiguous() ? longest_bulk_payload : longest_whole_payload;
    // Use few distinct sizes: only the part of a bounce buffer that this core last read is still in its cache.
    if (message.contiguous()) return message.size() < 4 * max_payload ? max_payload / 2 : max_payload;
    return std::clamp(round_up(message.size() / 8, 4 * KiB), 8 * KiB, max_payload);
}

Count prefix_size(const Endpoint& to, const Buffer& message) {
    const Tuning& tuning = to.worker.tuning;
    const bool pays = message.size() > tuning.prefix_above && message.size() <= tuning.prefix_up_to &&
                      !to.link->takes_long_payloads && !to.throttled() && !message.on_device();
    return pays ? chunk_size(*to.link, message) : 0;
}

void tell_of_abort(Endpoint& to, Token receiver) {
    to.send(frame(MessageFrame::aborted, receiver, code_of(class_of(to.last_abort))));
}

}  // namespace

void InProgress::show(Worker& worker) {
    worker.shown_in_progress = worker.calls_in_progress > 0;
    worker.shm.cma_notice().in_progress.store(worker.shown_in_progress, std::memory_order_relaxed);
}

void Send::start() {
    Worker& worker = to_.worker;
    if (to_.sends_until_poll < 0) {
        to_.sends_until_poll = worker.tuning.sends_per_poll;
        worker.poll_frames();
    }
    --to_.sends_until_poll;
    reset();
    state_ = State::queued;
    if (worker.failures.any() && review()) [[unlikely]]
        return;
    worker.announce(EventKind::message_sent, to_.id, envelope_.tag, data_.size());
    to_.send(*this);
}

bool Send::review() {
    const bool revoked = to_.worker.failures.is_revoked(envelope_.context);
    if (!revoked && !to_.lost()) return false;
    abort(code_of(revoked ? Err::revoked : Err::proc_failed));
    return true;
}

bool Send::emit(Endpoint& to) {
    if (state_ == State::queued && !emit_first_frame()) return false;
    switch (state_) {
        case State::zero_copy: return !to.link->holds_payload();
        case State::sending_prefix:
            if (!to.put(frame(MessageFrame::prefix, token_), data_.first(end_))) return false;
            state_ = State::awaiting_match;
            return true;
        case State::streaming: return emit_chunks();
        default: return true;
    }
}

/// The protocol is chosen only now, so that a long queue heeds a throttle.
bool Send::emit_first_frame(bool may_be_eager) try {
    Worker& worker = to_.worker;
    const bool on_network = to_.link->takes_long_payloads;
    const bool eager = may_be_eager && !to_.throttled() &&
                       data_.size() <= (on_network ? worker.tuning.network_eager_limit : to_.eager_limit);
    // The token is issued only once the frame has gone, because the link may refuse it, or fail.
    const Token token = eager && !synchronous_ ? 0 : worker.sends.next();
    if (eager) {
        const Link::ZeroCopy result = to_.put_zero_copy(frame(MessageFrame::eager, token, envelope_), data_);
        if (result == Link::ZeroCopy::refused) return false;
        // If there is to be a FIN, that shows that the link has done with the buffer.
        state_ = token != 0 ? State::awaiting_match : result == Link::ZeroCopy::sent ? State::idle : State::zero_copy;
    } else {
        end_ = prefix_size(to_, data_);
        if (!put_rts(token)) return false;
        state_ = end_ > 0 ? State::sending_prefix : State::awaiting_match;
        // Some networks move the data only when polled. If the next send does that, the data is still in the cache.
        if (registration_) to_.sends_until_poll = -1;
    }
    if (token != 0) {
        token_ = worker.sends.issue(*this);
        worker.bytes_in_rendezvous += data_.size();
    }
    return true;
} catch (const gpu::Failure&) {
    return emit_first_frame(false);  // Its chunks will fail too, and then there is a receive to tell.
}

bool Send::put_rts(Token token) {
    const Frame header = frame(MessageFrame::rts, token, envelope_);
    const Rts rts{data_.size(), offer_data(), static_cast<std::int32_t>(end_),
                  registration_ ? to_.worker.endpoints.generation : to_.worker.revocations};
    InProgress::show(to_.worker);
    std::unique_ptr<IpcRegistration> shared = data_.on_device() ? offer_by_ipc(to_, data_) : nullptr;
    if (!shared) return to_.put(header, bytes_of(rts));
    if (!to_.put(header, bytes_of(RtsWithOffer{rts, shared->offer}))) return false;
    registration_ = std::move(shared);
    return true;
}

RemoteMemory Send::offer_data() {
    if (!data_.one_stretch()) return {};
    if (!registration_ && to_.link->takes_long_payloads && data_.size() > to_.worker.tuning.network_eager_limit)
        registration_ = to_.link->expose(data_);
    if (registration_) return registration_->remote;
    return {data_.on_device() ? 0 : reinterpret_cast<std::uint64_t>(data_.data())};
}

bool Send::emit_chunks() try {
    if (data_.on_device() && !reader_ && DoubleBuffer::any_spare())
        reader_ = std::make_unique<DeviceReader>(data_.slice(next_, end_ - next_));
    while (next_ < end_) {
        // The reader would refill the piece that the link is sending from.
        if (reader_ && link_has_chunk_ && to_.link->holds_payload()) return false;
        const Buffer rest = reader_ ? reader_->ahead() : data_.slice(next_, end_ - next_);
        const Buffer chunk = rest.first(chunk_size(*to_.link, reader_ ? rest : data_));
        const Link::ZeroCopy result = to_.put_zero_copy(frame(MessageFrame::chunk, receiver_, next_), chunk);
        if (result == Link::ZeroCopy::refused) return false;
        link_has_chunk_ |= result == Link::ZeroCopy::under_way;
        next_ += chunk.size();
        if (reader_) reader_->advance(chunk.size());
        to_.advanced = true;
    }
    return !link_has_chunk_ || !to_.link->holds_payload();
} catch (const gpu::Failure& failure) {
    status.error = code_of(failure);
    to_.send(frame(MessageFrame::aborted, receiver_));
    end_ = next_;
    return emit_chunks();
}

void Send::emitted() {
    if (state_ == State::streaming && !to_.link->takes_long_payloads) ++to_.worker.shm.cma_notice().streams_ended;
    if (state_ != State::awaiting_match) complete();
}

void Send::complete() {
    if (token_ != 0) {
        to_.worker.sends.retire(std::exchange(token_, 0));
        to_.worker.bytes_in_rendezvous -= data_.size();
    }
    registration_.reset();
    reader_.reset();
    state_ = State::idle;
    finish();
}

void Send::on_cts(Worker& worker, const Arrival& arrival) {
    const auto cts = payload_of<Cts>(arrival);
    const auto receiver = static_cast<Token>(cts.receiver);
    Send* send = worker.sends.find(arrival.frame.token);
    if (send == nullptr) return tell_of_abort(worker.endpoints[arrival.from], receiver);
    // A receiver may turn down an offer to copy between devices, but not a key.
    if (send->state_ == State::streaming || (send->registration_ && !send->data_.on_device())) refuse_frame(arrival);
    if (send->state_ == State::aborting) {
        tell_of_abort(send->to_, receiver);
        return send->complete();
    }
    send->reader_.reset();
    // A prefix that has not left yet goes as a chunk instead.
    send->next_ = send->state_ == State::sending_prefix ? 0 : cts.offset;
    send->end_ = cts.offset + named_part(send->data_, cts.offset, cts.size).size();
    send->receiver_ = receiver;
    send->link_has_chunk_ = false;
    send->to_.recall(*send);
    send->state_ = State::streaming;
    send->to_.stream(*send);
}

void Send::on_end(Worker& worker, const Arrival& arrival, bool cancelled) {
    Send* send = worker.sends.find(arrival.frame.token);
    if (send == nullptr) return;
    if (send->state_ == State::streaming) refuse_frame(arrival);
    send->to_.recall(*send);
    send->status.cancelled = cancelled && !send->aborted();
    send->complete();
}

void Send::cancel() {
    if (state_ == State::sending_prefix || state_ == State::awaiting_match) {
        to_.send(frame(MessageFrame::cancel, token_, envelope_));
    } else if (state_ == State::queued) {
        to_.recall(*this);
        status.cancelled = true;
        complete();
    }
}

void Send::stop() {
    Worker& worker = to_.worker;
    worker.stir();
    to_.last_abort = status.error;
    if (state_ == State::awaiting_match && registration_) {
        cancel();
        state_ = State::aborting;
        return;
    }
    // The receiver may be reading the buffer at this moment, and has to find out before the program reuses it.
    if (token_ != 0) worker.shm.cma_notice().revocations.exchange(++worker.revocations);
    if (state_ == State::streaming) {
        to_.recall_stream(*this);
        if (reader_) reader_->abandon();
        // If every chunk has left, the receive will complete, and its token may then name another.
        if (next_ < end_) tell_of_abort(to_, receiver_);
    } else {
        to_.recall(*this);
        if (state_ == State::idle || state_ == State::queued) return complete();
        if (token_ != 0) to_.send(frame(MessageFrame::cancel, token_, envelope_));
    }
    if (token_ != 0) {
        worker.sends.revoke(std::exchange(token_, 0));
        worker.bytes_in_rendezvous -= data_.size();
    }
    state_ = State::aborting;
    to_.finish_when_released(*this);
}

}  // namespace chorus
