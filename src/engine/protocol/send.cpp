#include "engine/protocol/send.hpp"

#include <algorithm>

#include "engine/progress/side_wait.hpp"
#include "engine/protocol/device_routes.hpp"

namespace chorus {

namespace {

/// Short enough that the receiver copies one chunk while the sender copies the next, for most of the message. Ranks
/// that take turns on CPUs seldom do that, and gain more from full bounce buffers.
Count chunk_size(const Endpoint& to, const Buffer& message) {
    if (to.link->takes_long_payloads) return message.contiguous() ? longest_bulk_payload : longest_whole_payload;
    if (to.worker.tuning.task_switch_per_step) return max_payload;
    // Use few distinct sizes: only the part of a bounce buffer that this core last read is still in its cache.
    if (message.contiguous()) return message.size() < 4 * max_payload ? max_payload / 2 : max_payload;
    return std::clamp(round_up(message.size() / 8, 4 * KiB), 8 * KiB, max_payload);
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
        poll_for_sender(worker);
    }
    --to_.sends_until_poll;
    reset();
    state_ = State::queued;
    if (worker.failures.any() && review()) [[unlikely]]
        return;
    worker.announce(EventKind::message_sent, to_.id, envelope_.tag, data_.size());
    if (send_in_pieces()) return complete();
    to_.send(*this);
}

/// Behind a rendezvous it would be complete before an earlier message of its own length. The standard allows that, but
/// a program that frees its requests may count on the order.
bool Send::may_be_long_and_eager(Count limit) const {
    return data_.size() <= limit && !synchronous_ && !to_.throttled() && to_.sends_in_rendezvous == 0;
}

/// A rendezvous would need both ranks to be in MPI at one time. This needs only room in the receiver's inbox.
bool Send::send_in_pieces() {
    const Count size = data_.size();
    if (size <= to_.eager_limit || to_.link->takes_long_payloads || data_.on_device()) return false;
    if (!may_be_long_and_eager(to_.worker.tuning.eager_in_pieces_limit)) return false;
    if (to_.id == to_.worker.job.rank) return false;  // A rendezvous with itself takes one copy.
    const Count piece = chunk_size(to_, data_);
    if (!to_.link->has_room(size, piece)) return false;
    if (!to_.try_send(frame(MessageFrame::head, static_cast<Token>(size), envelope_), data_.first(piece))) return false;
    try {
        // Should another sender take the room meanwhile, the endpoint copies what is left.
        for (Count offset = piece; offset < size; offset += piece)
            to_.send(frame(MessageFrame::rest, 0, offset), data_.slice(offset, piece));
    } catch (const std::exception& exception) {
        to_.worker.give_up(exception);
    }
    to_.sends_until_poll -= static_cast<int>(size / max_payload);
    return true;
}

bool Send::fits_eager_frame() const {
    const Count size = data_.size();
    const Count limit = to_.worker.tuning.network_eager_limit;
    if (to_.throttled() || !to_.link->takes_long_payloads) return size <= to_.eager_limit;
    if (size <= longest_whole_payload) return size <= limit;
    // Scattered data goes in chunks, so that packing overlaps with sending. So does a message that has had to queue,
    // because a queue is sent without a poll, which would tell of a throttle.
    return data_.contiguous() && !to_.has_backlog() && may_be_long_and_eager(limit) && to_.link->has_room(size, size);
}

bool Send::is_pushed() const { return state_ == State::zero_copy && data_.size() > longest_whole_payload; }

void Send::count_rendezvous(int step) {
    to_.worker.bytes_in_rendezvous += step * data_.size();
    to_.sends_in_rendezvous += step;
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
        case State::zero_copy: return is_pushed() || !to.link->holds_payload();
        case State::streaming: return emit_chunks();
        default: return true;
    }
}

/// The protocol is chosen only now, so that a long queue heeds a throttle.
bool Send::emit_first_frame(bool may_be_eager) try {
    Worker& worker = to_.worker;
    const bool eager = may_be_eager && fits_eager_frame();
    // The token is issued only once the frame has gone, because the link may refuse it, or fail.
    const Token token = eager && !synchronous_ ? 0 : worker.sends.next();
    if (eager) {
        const Link::ZeroCopy result = to_.put_zero_copy(frame(MessageFrame::eager, token, envelope_), data_);
        if (result == Link::ZeroCopy::refused) return false;
        // If there is to be a FIN, that shows that the link has done with the buffer.
        state_ = token != 0 ? State::awaiting_match : result == Link::ZeroCopy::sent ? State::idle : State::zero_copy;
    } else {
        if (!put_rts(token)) return false;
        state_ = State::awaiting_match;
    }
    // The next send polls. After an RTS, it then moves this data while that is still in the cache; and after a long
    // eager message, it hears in time if the receiver has no more room.
    if (registration_ || (eager && data_.size() > longest_whole_payload)) to_.sends_until_poll = -1;
    if (token != 0) {
        token_ = worker.sends.issue(*this);
        count_rendezvous(1);
    }
    return true;
} catch (const gpu::Failure&) {
    return emit_first_frame(false);  // Its chunks will fail too, and then there is a receive to tell.
}

bool Send::put_rts(Token token) {
    const Frame header = frame(MessageFrame::rts, token, envelope_);
    const Rts rts{data_.size(), offer_data(), registration_ ? to_.worker.endpoints.generation : to_.worker.revocations};
    InProgress::show(to_.worker);
    std::unique_ptr<IpcRegistration> shared = data_.on_device() ? offer_by_ipc(to_, data_) : nullptr;
    if (!shared) return to_.put(header, bytes_of(rts));
    if (!to_.put(header, bytes_of(RtsWithOffer{rts, shared->offer}))) return false;
    registration_ = std::move(shared);
    return true;
}

RemoteMemory Send::offer_data() {
    if (!data_.one_stretch()) return {};
    const Count whole = std::min(to_.worker.tuning.network_eager_limit, longest_whole_payload);
    if (!registration_ && to_.link->takes_long_payloads && data_.size() > whole)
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
        const Buffer chunk = rest.first(chunk_size(to_, reader_ ? rest : data_));
        const Link::ZeroCopy result = to_.put_zero_copy(frame(MessageFrame::chunk, receiver_, next_), chunk);
        if (result == Link::ZeroCopy::refused) return false;
        link_has_chunk_ |= result == Link::ZeroCopy::under_way;
        next_ += chunk.size();
        if (reader_) reader_->advance(chunk.size());
        to_.advanced = true;
        // In an exchange, reading and writing by turns passes a few bounce buffers to and fro, which stay in the
        // caches.
        const bool exchanging = to_.worker.readable_receives > 0 && !to_.link->takes_long_payloads;
        if (exchanging && next_ < end_ && to_.worker.shm.has_frame()) return false;
    }
    return !link_has_chunk_ || !to_.link->holds_payload();
} catch (const gpu::Failure& failure) {
    status.error = code_of(failure);
    to_.send(frame(MessageFrame::aborted, receiver_));
    end_ = next_;
    return emit_chunks();
}

void Send::emitted() {
    // The link keeps the order, so later frames need not wait until it has done with the buffer.
    if (is_pushed()) {
        next_ = end_ = 0;
        link_has_chunk_ = true;
        state_ = State::streaming;
        return to_.stream(*this);
    }
    if (state_ == State::streaming && !to_.link->takes_long_payloads) ++to_.worker.shm.cma_notice().streams_ended;
    if (state_ != State::awaiting_match) complete();
}

void Send::complete() {
    if (token_ != 0) {
        const Token token = std::exchange(token_, 0);
        std::exchange(cancel_queued_, false) ? to_.worker.sends.revoke(token) : to_.worker.sends.retire(token);
        count_rendezvous(-1);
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
    send->next_ = 0;
    send->end_ = named_part(send->data_, 0, cts.size).size();
    send->receiver_ = receiver;
    send->link_has_chunk_ = false;
    send->to_.recall(*send);
    send->state_ = State::streaming;
    send->to_.stream(*send);
}

/// The receiver may not look at its inbox again for long, so the chunks that are left could wait for room until then.
void Send::on_enough(Worker& worker, const Arrival& arrival) {
    for (Send* send : worker.endpoints.queued_sends()) {
        if (send->state_ != State::streaming || send->to_.id != arrival.from || send->receiver_ != arrival.frame.token)
            continue;
        send->to_.recall_stream(*send);
        tell_of_abort(send->to_, send->receiver_);
        return send->complete();
    }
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
    if (state_ == State::awaiting_match) {
        to_.send(frame(MessageFrame::cancel, token_, envelope_));
        cancel_queued_ |= to_.has_backlog();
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
        cancel_queued_ = false;
        count_rendezvous(-1);
    }
    state_ = State::aborting;
    to_.finish_when_released(*this);
}

}  // namespace chorus
