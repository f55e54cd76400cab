#include "engine/unexpected.hpp"

#include "base/parameters.hpp"
#include "engine/events.hpp"
#include "engine/peer.hpp"

namespace chorus {
namespace {

/// Past its limit, each sender of further data is asked to send only offers until room has been made.
class Budget {
public:
    void set_limit(Count limit) { limit_ = limit; }

    void spend(Count bytes, PeerId sender) {
        used_ += bytes;
        if (used_ <= limit_ || std::ranges::count(throttled_, sender) > 0) return;
        throttled_.push_back(sender);
        peer(sender).throttle(true);
        announce(EventKind::sender_throttled, sender);
    }

    void refund(Count bytes) {
        used_ -= bytes;
        if (throttled_.empty() || used_ > limit_ - limit_ / 8) return;
        for (const PeerId sender : throttled_) peer(sender).throttle(false);
        throttled_.clear();
    }

private:
    Count limit_ = 0;
    Count used_ = 0;
    std::vector<PeerId> throttled_;
};

constinit Immortal<Budget> budget;

Count footprint(const Message& message) { return Count{sizeof(Unexpected)} + (message.offered ? 0 : message.size); }

}  // namespace

constinit Immortal<UnexpectedMessages<Unexpected>> Unexpected::store;

void Unexpected::keep(const Message& message) {
    auto* kept = new (Pool::allocate(footprint(message))) Unexpected{message, {}};
    kept->head = 0;
    if (!message.offered) {
        auto* data = reinterpret_cast<std::byte*>(kept + 1);
        copy_bytes(data, message.data, message.size);
        kept->data = data;
        budget->spend(footprint(message), message.from);
    }
    store->add(*kept);
    Operation::news = true;
    announce(EventKind::message_unexpected, message.from, message.envelope.tag, message.size);
}

void Unexpected::Discard::operator()(Unexpected* message) const {
    if (!message->offered) budget->refund(footprint(*message));
    Pool::release(message, footprint(*message));
}

void Unexpected::set_up() {
    budget->set_limit(parameter("unexpected_limit").number);
    on_frame(FrameKind::cancel, [](const Arrival& arrival) {
        Owned found;
        store->for_each(envelope_in(arrival.frame), [&](Unexpected& message) {
            if (message.from == arrival.from && message.token == arrival.frame.token) found.reset(&message);
        });
        if (!found) return;  // It has been matched, and will complete as usual.
        store->remove(*found);
        peer(arrival.from).send(frame(FrameKind::cancelled, arrival.frame.token));
    });
}

}  // namespace chorus
