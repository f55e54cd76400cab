#include "engine/match/unexpected.hpp"

#include <algorithm>

#include "engine/worker.hpp"

namespace chorus {

namespace {

Count footprint(const Message& message) { return Count{sizeof(Unexpected)} + message.carried(); }
Buffer room_in(Unexpected& message) { return {&message + 1, message.carried()}; }

}  // namespace

UnexpectedStore::~UnexpectedStore() {
    std::vector<Unexpected*> left;
    for_each([&](Unexpected& message) { left.push_back(&message); });
    for (auto& [from, message] : arriving_) left.push_back(message.release());
    for (Unexpected* message : left) release(message);
}

Unexpected::Owned UnexpectedStore::make_room(const Message& message) {
    Unexpected::Owned kept(new (pool().allocate(footprint(message))) Unexpected{message, {}}, {this});
    if (!message.rendezvous || message.has_offer) kept->data = room_in(*kept).data();
    if (!message.rendezvous) spend(footprint(message), message.from);
    return kept;
}

/// For the payload that is being delivered.
void UnexpectedStore::fill(Unexpected& message, Count offset, const std::byte* data, Count size) {
    std::byte* place = named_part(room_in(message), offset, size).data();
    // The child of a fork loses borrowed pieces, but may still receive what the rank has sent itself.
    if (size >= BounceBuffers::long_payload && message.from != worker_.job.rank) {
        auto piece = std::make_unique<BorrowedPiece>();
        if (const auto parcel = worker_.shm.borrow()) {
            *piece = {{}, *parcel, data, offset, size, message.borrowed};
            message.borrowed = piece.release();
            return;
        }
    }
    if (place != data) copy_bytes(place, data, size);
}

void UnexpectedStore::release(Unexpected* message) {
    while (const std::unique_ptr<BorrowedPiece> piece{message->borrowed}) {
        worker_.shm.give_back(piece->parcel);
        message->borrowed = piece->earlier;
    }
    pool().release(message, footprint(*message));
}

void UnexpectedStore::keep(const Message& message) {
    Unexpected::Owned kept = make_room(message);
    fill(*kept, 0, message.data, message.carried());
    keep(std::move(kept));
}

void UnexpectedStore::keep(Unexpected::Owned message) {
    messages_.add(*message);
    const Unexpected& kept = *message.release();
    worker_.announce(EventKind::message_unexpected, kept.from, kept.envelope.tag, kept.size);
}

void UnexpectedStore::begin_arrival(const Message& message) {
    arriving_.insert_or_assign(message.from, make_room(message));
}

Buffer UnexpectedStore::room_for_arrival(PeerId from) const {
    const auto entry = arriving_.find(from);
    return entry != arriving_.end() ? room_in(*entry->second) : Buffer();
}

bool UnexpectedStore::add_to_arrival(const Arrival& piece, Count offset) {
    const auto entry = arriving_.find(piece.from);
    if (entry == arriving_.end() || piece.size == 0) refuse_frame(piece);
    fill(*entry->second, offset, piece.payload, piece.size);
    return offset + piece.size == entry->second->size;
}

Unexpected::Owned UnexpectedStore::end_arrival(PeerId from) {
    auto entry = arriving_.extract(from);
    return entry ? std::move(entry.mapped()) : Unexpected::Owned(nullptr, {this});
}

void Unexpected::Discard::operator()(Unexpected* message) const {
    if (!message->rendezvous) store->refund(footprint(*message));
    store->release(message);
}

void UnexpectedStore::drop_if(const std::function<bool(const Message&)>& unwanted) {
    std::vector<Unexpected::Owned> dropped;
    for_each([&](Unexpected& message) {
        if (unwanted(message)) dropped.emplace_back(&message, Unexpected::Discard{this});
    });
    for (const Unexpected::Owned& message : dropped) messages_.remove(*message);
}

void UnexpectedStore::cancel(const Arrival& arrival) {
    const auto is_named = [&](const Message& message) {
        return message.from == arrival.from && message.token == arrival.frame.token;
    };
    const Unexpected::Owned found(messages_.find_if(envelope_in(arrival.frame), is_named), {this});
    if (!found) return;  // It has been matched, and will complete as usual.
    messages_.remove(*found);
    worker_.endpoints[arrival.from].send(frame(MessageFrame::cancelled, arrival.frame.token));
}

void UnexpectedStore::spend(Count bytes, PeerId sender) {
    used_ += bytes;
    if (used_ <= worker_.tuning.unexpected_limit || std::ranges::count(throttled_, sender) > 0) return;
    throttled_.push_back(sender);
    worker_.endpoints[sender].throttle(true);
    worker_.announce(EventKind::sender_throttled, sender);
}

void UnexpectedStore::refund(Count bytes) {
    used_ -= bytes;
    if (throttled_.empty()) return;
    if (const Count limit = worker_.tuning.unexpected_limit; used_ > limit - limit / 8) return;
    for (const PeerId sender : throttled_) worker_.endpoints[sender].throttle(false);
    throttled_.clear();
}

}  // namespace chorus
