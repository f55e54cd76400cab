#include "engine/match/unexpected.hpp"

#include <algorithm>

#include "engine/worker.hpp"

namespace chorus {

namespace {

Count footprint(const Message& message) { return Count{sizeof(Unexpected)} + message.carried(); }

}  // namespace

UnexpectedStore::~UnexpectedStore() {
    std::vector<Unexpected*> left;
    for_each([&](Unexpected& message) { left.push_back(&message); });
    for (Unexpected* message : left) process.pool.release(message, footprint(*message));
}

void UnexpectedStore::keep(const Message& message) {
    auto* kept = new (process.pool.allocate(footprint(message))) Unexpected{message, {}};
    kept->prefix = 0;
    if (!message.rendezvous || message.has_offer) {
        auto* data = reinterpret_cast<std::byte*>(kept + 1);
        copy_bytes(data, message.data, message.carried());
        kept->data = data;
    }
    if (!message.rendezvous) spend(footprint(message), message.from);
    messages_.add(*kept);
    worker_.announce(EventKind::message_unexpected, message.from, message.envelope.tag, message.size);
}

void Unexpected::Discard::operator()(Unexpected* message) const {
    if (!message->rendezvous) store->refund(footprint(*message));
    process.pool.release(message, footprint(*message));
}

void UnexpectedStore::drop_if(const std::function<bool(const Message&)>& unwanted) {
    std::vector<Unexpected::Owned> dropped;
    for_each([&](Unexpected& message) {
        if (unwanted(message)) dropped.emplace_back(&message, Unexpected::Discard{this});
    });
    for (const Unexpected::Owned& message : dropped) messages_.remove(*message);
}

void UnexpectedStore::cancel(const Arrival& arrival) {
    Unexpected::Owned found(nullptr, {this});
    messages_.for_each(envelope_in(arrival.frame), [&](Unexpected& message) {
        if (message.from == arrival.from && message.token == arrival.frame.token) found.reset(&message);
    });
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
