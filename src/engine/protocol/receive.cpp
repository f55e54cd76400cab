#include "engine/protocol/receive.hpp"

#include <algorithm>

#include "engine/protocol/device_routes.hpp"

namespace chorus {

namespace {

[[gnu::cold, gnu::noinline]] ErrorCode misfit(const Message& message, Count room, Fit fit, const Job& job) {
    const std::string sender = name_of_sender(job, message.envelope.source, message.from, fit == Fit::exact_in_step);
    if (message.size < room) {
        return record_error(Err::count, text("the message from rank {} has only {} bytes where this rank expects {}",
                                             sender, message.size, room));
    }
    return record_error(Err::truncate,
                        text("the message from rank {} has {} bytes, but the receive buffer holds only {}", sender,
                             message.size, room));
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

bool chunks_would_be_slow(const Message& rts, Count size, const Worker& worker) {
    const Tuning& tuning = worker.tuning;
    const JobPage& node = *worker.job.memory.page;
    // Two copies win only while the chunks stay in the caches.
    const Count leaving = worker.bytes_in_rendezvous;
    if (std::min(size, leaving) >= tuning.cma_exchange_from || leaving > tuning.cma_crowded_from) return true;
    if (!worker.job.oversubscribed || leaving > 0 || worker.readable_receives > 0 || !worker.posted.empty())
        return false;
    // This rank would do nothing but wait for its sender's turn. Other senders may be waiting for it meanwhile.
    if (!worker.unexpected.empty()) return size <= tuning.cma_per_turn * node.ranks_per_cpu;
    // And in a scatter, one sender would copy for all.
    return (rts.envelope.context & collective_bit) != 0 && size * node.size > tuning.cma_crowded_from;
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

/// A sender that waits for an answer takes its message back itself after a revocation.
bool may_be_received(const Message& message, const Failures& failures) {
    return !failures.is_dead(message.from) && (message.token != 0 || !failures.is_revoked(message.envelope.context));
}

[[gnu::noinline, gnu::flatten]] void accept_or_keep(Worker& worker, const Arrival& arrival, Receive* match) {
    const Message message = Message::in(arrival);
    worker.announce(EventKind::message_arrived, message.from, message.envelope.tag, message.size);
    if (match != nullptr) return match->accept(message);
    if (may_be_received(message, worker.failures)) worker.unexpected.keep(message);
}

}  // namespace

std::string name_of_sender(const Job& job, Rank source, PeerId from, bool in_step) {
    return in_step && from != source && from < job.size ? text("{} of the job", from) : text("{}", source);
}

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
        status.error = misfit(message, buffer_.size(), fit_, worker_.job);
    }
    if (message.rendezvous && status.bytes > 0) return fetch(message);
    // The child of a fork has let go of the job's memory.
    if (message.borrowed != nullptr && worker_.job.forked)
        return abort(record_error(Err::other, std::string(child_has_no_peers)));
    ErrorCode error = 0;
    try {
        message.unpack_into(buffer_.first(status.bytes));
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
    await_data(rts.from);
    if (rts.key != RemoteMemory::no_key && rts.revocations == worker_.endpoints.generation) {
        const RemoteMemory data{reinterpret_cast<std::uint64_t>(rts.data), rts.key};
        return sender.fetch(data, size, frame(MessageFrame::chunk, token_), frame(MessageFrame::fin, rts.token));
    }
    if (!sender.link->takes_long_payloads && !rts.has_offer && rts.data != nullptr && buffer_.contiguous()) {
        worker_.receives.note(token_) = {reinterpret_cast<Aint>(rts.data), rts.revocations, -1};
        ++worker_.readable_receives;
        worker_.main.sleepers.ask_for_poll();  // A thread that is asleep has to shorten its sleep.
    }
    sender.send(frame(MessageFrame::cts, rts.token), bytes_of(Cts{size, token_}));
}

void Receive::await_data(PeerId sender) {
    token_ = worker_.receives.issue(*this);
    sender_ = sender;
    missing = status.bytes;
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

/// Until the sender hears of this, it may send the chunks all the same, and then reuse its buffer. So the bytes are
/// right if none of the chunks was here before the read, and the sender has ended no stream until after it.
bool Receive::read_the_rest() {
    ReadableData& data = worker_.receives.note(token_);
    if (data.address == 0 || std::exchange(data.missing, missing) != missing) return false;
    Endpoint& sender = worker_.endpoints[sender_];
    DirectAccess* direct = sender.link->direct_access();
    if (direct != nullptr) {
        const std::uint32_t streams = direct->peer_streams_ended();
        if (direct->peer_in_progress() || worker_.shm.frame_on_its_way()) return false;
        const Count offset = status.bytes - missing;  // Chunks come in order.
        const auto is_still_offered = [&] { return direct->peer_revocations() == data.revocations; };
        if (is_still_offered() && direct->read(buffer_.slice(offset, missing), data.address + offset) &&
            is_still_offered()) {
            if (direct->peer_streams_ended() != streams) return false;
            sender.send(frame(MessageFrame::enough, token_));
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

/// A receive that needs more than a copy, such as an error, gets the message once it is whole.
Frame Receive::begin_pieces(Worker& worker, const Arrival& start, Count size) {
    if (size <= 0 || size > longest_pushed_payload) refuse_frame(start);
    const Message message{envelope_in(start.frame), size, nullptr, start.from, 0};
    worker.announce(EventKind::message_arrived, message.from, message.envelope.tag, size);
    Token& destination = worker.endpoints[start.from].receive_for_pieces;
    Receive* match = worker.posted.find_match(message.envelope);
    if (match != nullptr && match->fits(size) && !worker.failures.any()) {
        worker.posted.withdraw(*match);
        match->status = message.status();
        match->await_data(message.from);
        destination = match->token_;
    } else {
        worker.unexpected.begin_arrival(message);
        destination = 0;
    }
    return frame(MessageFrame::rest, 0);
}

void Receive::on_head(Worker& worker, const Arrival& arrival) {
    on_rest(worker, {begin_pieces(worker, arrival, arrival.frame.token), arrival.from, arrival.payload, arrival.size});
}

void Receive::on_rest(Worker& worker, const Arrival& arrival) {
    const Count offset = amount_in(arrival.frame);
    if (const Token token = worker.endpoints[arrival.from].receive_for_pieces; token != 0) {
        if (Receive* receive = worker.receives.find(token)) receive->take_chunk(offset, arrival);
        return;
    }
    if (!worker.unexpected.add_to_arrival(arrival, offset)) return;
    Unexpected::Owned message = worker.unexpected.end_arrival(arrival.from);
    if (Receive* match = worker.posted.take_match(message->envelope)) return match->accept(*message);
    if (may_be_received(*message, worker.failures)) worker.unexpected.keep(std::move(message));
}

Buffer Receive::place_of(Worker& worker, const Arrival& part) {
    const bool is_chunk = is(part, MessageFrame::chunk);
    const Token token = is_chunk ? part.frame.token : worker.endpoints[part.from].receive_for_pieces;
    if (!is_chunk && token == 0)
        return named_part(worker.unexpected.room_for_arrival(part.from), amount_in(part.frame), part.size);
    const Receive* receive = worker.receives.find(token);
    return receive != nullptr ? named_part(receive->buffer_, amount_in(part.frame), part.size) : Buffer();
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
            stage_chunk(*this, buffer_.first(status.bytes).after(offset), chunk, chunk.size == missing);
        } catch (const gpu::Failure& failure) {
            return abort(code_of(failure));
        }
    } else if (!place.contiguous() || place.data() != chunk.payload) {
        place.unpack(chunk.payload);
    }
    arrived(chunk.size);
}

void Receive::on_aborted(Worker& worker, const Arrival& arrival) {
    if (worker.receives.is_orphaned(arrival.frame.token)) return worker.receives.retire(arrival.frame.token);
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
    if (buffer_.on_device()) end_staging(*this);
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
