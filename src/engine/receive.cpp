#include "engine/receive.hpp"

#include "base/parameters.hpp"
#include "engine/events.hpp"
#include "engine/progress.hpp"
#include "engine/send.hpp"

namespace chorus {
namespace {

constinit Immortal<PostedReceives<Receive>> posted;
constinit Immortal<Tokens<Receive>> receives;

Count single_copy_from = 0;

[[gnu::cold, gnu::noinline]] ErrorCode misfit(const Message& message, Count room) {
    if (message.size < room) {
        return record_error(Err::count, text("the message from rank {} has only {} bytes where this rank expects {}",
                                             message.envelope.source, message.size, room));
    }
    return record_error(Err::truncate,
                        text("the message from rank {} has {} bytes, but the receive buffer holds only {}",
                             message.envelope.source, message.size, room));
}

/// Has the kernel copy an offered message, if that is the best way and it works. Chunks are copied twice, but with no
/// system call and by two cores at once. One copy wins if there is no second core to be had: ranks share CPUs, the
/// sender is away computing, or this rank has as much to send and the data has outgrown the caches.
bool copy_once(const Message& offer, const Buffer& place, Link& link) {
    const auto source = reinterpret_cast<Aint>(offer.data);
    if (source == 0 || !place.contiguous() || slow_as_one_copy(reinterpret_cast<Aint>(place.data()), source))
        return false;
    const bool long_exchange = std::min(place.size(), Send::total_on_offer()) >= 4 * MiB;
    const bool in_any_case = job().crowded || long_exchange || offer.from == job().rank;
    const bool worth_it = in_any_case || place.size() >= single_copy_from;
    DirectAccess* direct = worth_it ? link.direct_access() : nullptr;
    return direct != nullptr && (in_any_case || !direct->peer_attends()) && direct->read(place, source);
}

[[gnu::noinline, gnu::flatten]] void accept_or_keep(const Arrival& arrival, Receive* match) {
    const Message message = Message::in(arrival);
    announce(EventKind::message_arrived, message.from, message.envelope.tag, message.size);
    match != nullptr ? match->accept(message) : Unexpected::keep(message);
}

}  // namespace

/// Most messages are awaited, fit and need no answer. Those take half the steps.
[[gnu::flatten]] void Receive::on_eager(const Arrival& arrival) {
    const Envelope envelope = envelope_in(arrival.frame);
    Receive* match = posted->take_match(envelope);
    if (match == nullptr || arrival.size > match->buffer_.size() || arrival.size < match->least_ ||
        !match->buffer_.contiguous() || arrival.frame.token != 0 || on_event != nullptr) [[unlikely]] {
        return accept_or_keep(arrival, match);
    }
    match->status = {.source = envelope.source, .tag = envelope.tag, .bytes = arrival.size};
    copy_bytes(match->buffer_.data(), arrival.payload, arrival.size);
    match->finish();
}

[[gnu::flatten]] void Receive::start() {
    reset();
    Unexpected::none() ? posted->post(*this) : accept_or_post();
}

[[gnu::noinline, gnu::flatten]] void Receive::accept_or_post() {
    const Unexpected::Owned message = Unexpected::take(envelope);
    message ? accept(*message) : posted->post(*this);
}

void Receive::accept(const Message& message) {
    status = message.status();
    if (message.size > buffer_.size() || message.size < least_) [[unlikely]] {
        status.bytes = std::min(message.size, buffer_.size());
        status.error = misfit(message, buffer_.size());
    }
    if (message.offered && status.bytes > 0) return fetch(message);
    buffer_.first(status.bytes).unpack(message.data);
    if (message.token != 0) peer(message.from).send(frame(FrameKind::settled, message.token, message.size));
    finish();
}

[[gnu::noinline]] void Receive::fetch(const Message& offer) {
    Peer& sender = peer(offer.from);
    const Count size = missing_ = status.bytes;
    const bool copied = copy_once(offer, buffer_.first(size), *sender.link);
    if (!copied) {
        const Count head = offer.head > 0 && offer.head < size ? offer.head : 0;
        if (head > 0) sender.awaits_head = this;
        token_ = receives->issue(*this);
        sender.send(frame(FrameKind::accept, offer.token), bytes_of(Acceptance{head, size - head, token_}));
    }
    if (const Count settled = copied ? offer.size : offer.size - size; settled > 0)
        sender.send(frame(FrameKind::settled, offer.token, settled));
    if (copied) finish();
}

void Receive::arrived(Count bytes) {
    missing_ -= bytes;
    if (missing_ > 0) return;
    receives->retire(token_);
    finish();
}

void Receive::cancel() {
    if (!awaits_match()) return;
    posted->withdraw(*this);
    status.cancelled = true;
    finish();
}

std::vector<const Receive*> Receive::all_posted() {
    std::vector<const Receive*> all;
    posted->for_each([&](const Receive& receive) { all.push_back(&receive); });
    return all;
}

Buffer Receive::place_for(const Arrival& chunk) {
    return named_part((*receives)[chunk.frame.token].buffer_, amount_in(chunk.frame), chunk.size);
}

void Receive::set_up() {
    single_copy_from = parameter("single_copy_from").number;
    on_frame(FrameKind::eager, on_eager);
    on_frame(FrameKind::offer,
             [](const Arrival& arrival) { accept_or_keep(arrival, posted->take_match(envelope_in(arrival.frame))); });
    on_frame(FrameKind::head, [](const Arrival& arrival) {
        Receive* receive = std::exchange(peer(arrival.from).awaits_head, nullptr);
        if (receive == nullptr) return;
        named_part(receive->buffer_, 0, arrival.size).unpack(arrival.payload);
        receive->arrived(arrival.size);
    });
    on_frame(FrameKind::chunk, [](const Arrival& arrival) {
        const Buffer place = place_for(arrival);
        if (!place.contiguous() || place.data() != arrival.payload) place.unpack(arrival.payload);
        (*receives)[arrival.frame.token].arrived(arrival.size);
    });
}

}  // namespace chorus
