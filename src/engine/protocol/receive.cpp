#include "engine/protocol/receive.hpp"

#include <algorithm>

#include "engine/protocol/device_routes.hpp"

namespace chorus {

namespace {

[[gnu::cold, gnu::noinline]] ErrorCode misfit(const Message& message, Count room) {
    if (message.size < room) {
        return record_error(Err::count, text("the message from rank {} has only {} bytes where this rank expects {}",
                                             message.envelope.source, message.size, room));
    }
    return record_error(Err::truncate,
                        text("the message from rank {} has {} bytes, but the receive buffer holds only {}",
                             message.envelope.source, message.size, room));
}

/// In an exchange, a sender that is away is often only starting its other sends. So a rank that has to wait for its own
/// anyway gives it a part of the time that a copy by CMA would take.
bool answers_soon(const DirectAccess& sender, const Worker& worker, Count size) {
    const bool may_wait = worker.calls_in_progress > 0 && worker.bytes_in_rendezvous > 0 && worker.tuning.spin_time > 0;
    for (Count polls = may_wait ? std::min(size, MiB) / 256 : 0; !sender.peer_in_progress(); --polls) {
        if (polls == 0) return false;
        relax();
    }
    return true;
}

/// Two copies win only while the chunks find room, and stay in the caches.
bool chunks_would_be_slow(const Message& rts, Count size, const Worker& worker) {
    const Tuning& tuning = worker.tuning;
    if (std::min(size, worker.bytes_in_rendezvous) >= tuning.cma_exchange_from) return true;
    if (!worker.job.oversubscribed) return false;
    // In a collective every rank may send as much, and their chunks would queue for the inbox, turn after turn.
    const Count senders = (rts.envelope.context & collective_bit) != 0 ? worker.job.memory.page->size : 1;
    return senders > Inbox::data_bytes / max_payload ||
           std::max(size * senders, worker.bytes_in_rendezvous) > tuning.cma_crowded_from;
}

/// Reads the message out of the sender's memory, if that is the best way and it works. Tuning says when it is.
bool read_by_cma(const Message& rts, const Buffer& place, const Endpoint& sender) {
    const Worker& worker = sender.worker;
    const auto source = reinterpret_cast<Aint>(rts.data);
    if (source == 0 || !place.contiguous() || slow_as_one_copy(reinterpret_cast<Aint>(place.data()), source))
        return false;
    const bool in_any_case = chunks_would_be_slow(rts, place.size(), worker) || rts.from == worker.job.rank;
    if (!in_any_case && place.size() < worker.tuning.cma_from) return false;
    DirectAccess* direct = sender.link->direct_access();
    if (direct == nullptr || (!in_any_case && answers_soon(*direct, worker, place.size()))) return false;
    const auto is_still_offered = [&] { return direct->peer_revocations() == rts.revocations; };
    return is_still_offered() && direct->read(place, source) && is_still_offered();
}

[[gnu::noinline, gnu::flatten]] void accept_or_keep(Worker& worker, const Arrival& arrival, Receive* match) {
    const Message message = Message::in(arrival);
    worker.announce(EventKind::message_arrived, message.from, message.envelope.tag, message.size);
    if (match != nullptr) return match->accept(message);
    const Failures& failures = worker.failures;
    if (failures.is_dead(message.from) || (failures.is_revoked(message.envelope.context) && message.token == 0)) return;
    worker.unexpected.keep(message);
}

}  // namespace

/// Most messages are awaited, fit and need no answer. Those take half the steps.
[[gnu::flatten]] void Receive::on_eager(Worker& worker, const Arrival& arrival) {
    const Envelope envelope = envelope_in(arrival.frame);
    Receive* match = worker.posted.take_match(envelope);
    if (match == nullptr || !match->fits(arrival.size) || !match->buffer_.contiguous() || arrival.frame.token != 0 ||
        worker.observers.events != nullptr) [[unlikely]] {
        return accept_or_keep(worker, arrival, match);
    }
    match->status = {.source = envelope.source, .tag = envelope.tag, .bytes = arrival.size};
    copy_bytes(match->buffer_.data(), arrival.payload, arrival.size);
    match->finish();
}

void Receive::on_rts(Worker& worker, const Arrival& arrival) {
    accept_or_keep(worker, arrival, worker.posted.take_match(envelope_in(arrival.frame)));
}

[[gnu::noinline, gnu::flatten]] void Receive::accept_or_post() {
    if (worker_.failures.is_revoked(envelope.context)) return abort(code_of(Err::revoked));
    if (const Unexpected::Owned message = worker_.unexpected.take(envelope)) return accept(*message);
    worker_.posted.post(*this);
    if (worker_.failures.any()) review();
}

[[gnu::noinline]] void Receive::review() {
    const Failures& failures = worker_.failures;
    if (!awaits_match()) {
        if (failures.is_revoked(envelope.context)) return abort(code_of(Err::revoked));
        if (failures.is_dead(sender_)) abort(code_of(Err::proc_failed));
        return;
    }
    reset();
    const ErrorCode obstacle = failures.obstacle_to(envelope);
    if (obstacle == 0) return;
    if (obstacle != code_of(Err::proc_failed_pending)) return abort(obstacle);
    if (!resumable || (continuation != nullptr && !continuation->only_watches()))
        return abort(code_of(Err::proc_failed));
    status.error = obstacle;
    finish();
}

void Receive::accept(const Message& message) {
    reset();  // It may have been interrupted.
    status = message.status();
    if (!fits(message.size)) [[unlikely]] {
        status.bytes = std::min(message.size, buffer_.size());
        status.error = misfit(message, buffer_.size());
    }
    if (message.rendezvous && status.bytes > 0) return fetch(message);
    ErrorCode error = 0;
    try {
        buffer_.first(status.bytes).unpack(message.data);
    } catch (const gpu::Failure& failure) {
        error = code_of(failure);
    }
    if (message.token != 0) worker_.endpoints[message.from].send(frame(MessageFrame::fin, message.token));
    error != 0 ? abort(error) : finish();
}

[[gnu::noinline]] void Receive::fetch(const Message& rts) {
    Endpoint& sender = worker_.endpoints[rts.from];
    if (sender.lost()) return abort(code_of(Err::proc_failed));
    const Count size = status.bytes;
    if (rts.has_offer ? read_by_ipc(sender, load<IpcOffer>(rts.data), buffer_.first(size))
                      : read_by_cma(rts, buffer_.first(size), sender)) {
        sender.send(frame(MessageFrame::fin, rts.token));
        return finish();
    }
    const Count prefix = rts.prefix > 0 && rts.prefix < size ? rts.prefix : 0;
    token_ = worker_.receives.issue(*this);
    senders_token_ = rts.token;
    sender_ = rts.from;
    missing = size;
    if (rts.key != RemoteMemory::no_key && rts.revocations == worker_.endpoints.generation) {
        const RemoteMemory data{reinterpret_cast<std::uint64_t>(rts.data), rts.key};
        return sender.fetch(data, size, frame(MessageFrame::chunk, token_), frame(MessageFrame::fin, rts.token));
    }
    if (!sender.link->takes_long_payloads && !rts.has_offer && rts.data != nullptr && buffer_.contiguous()) {
        worker_.receives.note(token_) = {reinterpret_cast<Aint>(rts.data), rts.revocations, -1};
        ++worker_.readable_receives;
        worker_.sleepers.ask_for_poll();  // A thread that is asleep has to shorten its sleep.
    }
    if (prefix > 0) sender.awaits_prefix = this;
    sender.send(frame(MessageFrame::cts, rts.token), bytes_of(Cts{prefix, size - prefix, token_}));
}

bool Receive::look_at_senders(Worker& worker) {
    const Nanoseconds time = worker.platform.now();
    if (time < worker.next_look_at_senders || worker.job.forked) return false;
    worker.next_look_at_senders = time + worker.tuning.chunk_patience;
    bool any = false;
    for (Receive* receive : worker.receives.all()) any |= receive->read_the_rest();
    if (any) worker.stir();
    return any;
}

/// The sender is not told, and will send the chunks all the same. It may reuse its buffer once it has. So the bytes are
/// right if none of the chunks was here before the read, and the sender has ended no stream until after it.
bool Receive::read_the_rest() {
    ReadableData& data = worker_.receives.note(token_);
    if (data.address == 0 || std::exchange(data.missing, missing) != missing) return false;
    const Endpoint& sender = worker_.endpoints[sender_];
    DirectAccess* direct = sender.link->direct_access();
    if (direct != nullptr) {
        const std::uint32_t streams = direct->peer_streams_ended();
        // A prefix that has had to wait is sent by the sender's progress thread.
        const bool awaits_prefix = sender.awaits_prefix == this && missing == status.bytes;
        if (direct->peer_in_progress() || awaits_prefix || worker_.shm.frame_on_its_way()) return false;
        const Count offset = status.bytes - missing;  // Chunks come in order.
        const auto is_still_offered = [&] { return direct->peer_revocations() == data.revocations; };
        if (is_still_offered() && direct->read(buffer_.slice(offset, missing), data.address + offset) &&
            is_still_offered()) {
            if (direct->peer_streams_ended() != streams) return false;
            worker_.receives.orphan(leave_rendezvous());
            finish();
            return true;
        }
    }
    forget_address();
    return false;
}

void Receive::forget_address() {
    if (std::exchange(worker_.receives.note(token_).address, 0) != 0) --worker_.readable_receives;
}

void Receive::on_prefix(Worker& worker, const Arrival& arrival) {
    Endpoint& sender = worker.endpoints[arrival.from];
    Receive* receive = std::exchange(sender.awaits_prefix, nullptr);
    if (receive == nullptr || receive->senders_token_ != arrival.frame.token) return;
    receive->take_chunk(0, arrival);
}

Buffer Receive::place_of(Worker& worker, const Arrival& chunk) {
    const Receive* receive = worker.receives.find(chunk.frame.token);
    return receive != nullptr ? named_part(receive->buffer_, amount_in(chunk.frame), chunk.size) : Buffer();
}

std::byte* Receive::place_for(Worker& worker, const Arrival& chunk) {
    const Buffer place = place_of(worker, chunk);
    return place.contiguous() ? place.data() : nullptr;
}

void Receive::on_chunk(Worker& worker, const Arrival& arrival) {
    const Token token = arrival.frame.token;
    if (Receive* receive = worker.receives.find(token)) return receive->take_chunk(amount_in(arrival.frame), arrival);
    if (!worker.receives.is_orphaned(token)) return;
    Count& missing = worker.receives.note(token).missing;
    missing -= arrival.size;
    if (missing == 0) worker.receives.retire(token);
}

void Receive::take_chunk(Count offset, const Arrival& chunk) {
    const Buffer place = named_part(buffer_, offset, chunk.size);
    if (place.on_device()) {
        try {
            stage_chunk(token_, buffer_.first(status.bytes).after(offset), chunk, chunk.size == missing);
        } catch (const gpu::Failure& failure) {
            return abort(code_of(failure));
        }
    } else if (!place.contiguous() || place.data() != chunk.payload) {
        place.unpack(chunk.payload);
    }
    arrived(chunk.size);
}

void Receive::on_aborted(Worker& worker, const Arrival& arrival) {
    Receive* receive = worker.receives.find(arrival.frame.token);
    if (receive == nullptr) return;
    const auto cause = static_cast<Err>(amount_in(arrival.frame));
    if (cause == Err::proc_failed || cause == Err::revoked) return receive->abort(code_of(cause));
    receive->abort(
        record_error(Err::other, text("rank {} has aborted the message that it was sending", receive->status.source)));
}

void Receive::arrived(Count bytes) {
    missing -= bytes;
    if (missing > 0) return;
    worker_.receives.retire(leave_rendezvous());
    finish();
}

Token Receive::leave_rendezvous() {
    if (Endpoint& sender = worker_.endpoints[sender_]; sender.awaits_prefix == this) sender.awaits_prefix = nullptr;
    if (buffer_.on_device()) end_staging(token_);
    forget_address();
    return std::exchange(token_, 0);
}

void Receive::cancel() {
    if (!awaits_match()) return;
    worker_.posted.withdraw(*this);
    status = {.cancelled = true};
    finish();
}

void Receive::stop() {
    worker_.stir();
    if (awaits_match()) worker_.posted.withdraw(*this);
    if (token_ == 0) return finish();
    // The sender is not told. It sends the rest, which is dropped, and so completes as usual.
    worker_.receives.revoke(leave_rendezvous());
    worker_.endpoints[sender_].finish_when_released(*this);
}

}  // namespace chorus
