#include "engine/send.hpp"

#include "base/parameters.hpp"
#include "engine/progress.hpp"

namespace chorus {
namespace {

constinit Immortal<Tokens<Send>> sends;

/// Short enough that the receiver copies one chunk while the sender copies the next, for most of the message.
Count chunk_size(const Link& link, const Buffer& message) {
    if (link.takes_long_payloads) return message.contiguous() ? longest_bulk_payload : longest_whole_payload;
    // Few sizes: a parcel is quick to fill only as far as it has just been read.
    if (message.contiguous()) return message.size() < 4 * max_payload ? max_payload / 2 : max_payload;
    return std::clamp(round_up(message.size() / 8, 4 * KiB), 8 * KiB, max_payload);
}

/// A head pays where the answer's journey is a fair part of the message's, and both sides have a CPU.
Count head_size(const Peer& to, const Buffer& message) {
    const bool pays = message.size() > 16 * KiB && message.size() <= 256 * KiB && !to.link->takes_long_payloads &&
                      !job().crowded && !to.throttled;
    return pays ? chunk_size(*to.link, message) : 0;
}

}  // namespace

/// The data of a long message, on its way in chunks.
class Send::Stream final : public Outgoing, public Pooled {
public:
    Stream(Send& send, const Acceptance& range)
        : send_(send), range_(range), data_(named_part(send.data_, range.offset, range.size)) {}

    bool emit(Peer& peer) override {
        while (sent_ < data_.size()) {
            const Buffer chunk = data_.slice(sent_, chunk_size(*peer.link, send_.data_));
            const Frame header = frame(FrameKind::chunk, static_cast<Token>(range_.receiver), range_.offset + sent_);
            const Link::Loan loan = peer.link->try_lend(header, chunk);
            if (loan == Link::Loan::refused) return false;
            on_loan_ |= loan == Link::Loan::kept;
            sent_ += chunk.size();
            peer.advanced = true;
        }
        return !on_loan_ || !peer.link->borrowing();
    }

    void emitted() override {
        send_.settle(range_.offset + range_.size);  // What comes before the range has arrived as the head.
        delete this;
    }

private:
    Send& send_;
    Acceptance range_;
    Buffer data_;
    Count sent_ = 0;
    bool on_loan_ = false;
};

void Send::show_attendance() {
    shown_at_hand = attendants > 0;
    shared_memory().show_attendance(shown_at_hand);
}

void Send::start() {
    if (sends_until_listening < 0) {
        // A rank whose sends all go at once would never see a request to hold back.
        sends_until_listening = 256;
        listen();
    }
    --sends_until_listening;
    reset();
    announce(EventKind::message_sent, to_.id, envelope_.tag, data_.size());
    to_.send(*this);
}

bool Send::emit(Peer& peer) {
    if (on_loan_) return !(on_loan_ = peer.link->borrowing());
    if (unsent_head_ == 0 && !emit_first_frame(peer)) return false;
    if (unsent_head_ > 0 && peer.link->try_send(frame(FrameKind::head, 0), data_.first(unsent_head_))) unsent_head_ = 0;
    return !on_loan_ && unsent_head_ == 0;
}

bool Send::emit_first_frame(Peer& peer) {
    Link& link = *peer.link;
    // The protocol is chosen only now, so that a long queue heeds a throttle.
    const bool eager =
        data_.size() <= (link.takes_long_payloads ? network_eager_limit : eager_limit) && !peer.throttled;
    // The token is taken only once the frame has gone, because the link may refuse it, or fail.
    const Token token = eager && !synchronous_ ? 0 : sends->next();
    const Offer offer{data_.size(), data_.contiguous() ? reinterpret_cast<Aint>(data_.data()) : 0,
                      eager ? 0 : head_size(peer, data_)};
    const Frame first = frame(eager ? FrameKind::eager : FrameKind::offer, token, envelope_);
    if (!eager) show_attendance();
    if (eager && link.takes_long_payloads) {
        const Link::Loan loan = link.try_lend(first, data_);
        if (loan == Link::Loan::refused) return false;
        // With a token, the receiver's answer shows that the loan is over.
        on_loan_ = loan == Link::Loan::kept && token == 0;
    } else if (!link.try_send(first, eager ? data_ : bytes_of(offer))) {
        return false;
    }
    if (token != 0) token_ = sends->issue(*this);
    unsettled_ = std::max<Count>(data_.size(), 1) + 1;
    unsent_head_ = offer.head;
    bytes_on_offer += token != 0 ? data_.size() : 0;
    return true;
}

void Send::emitted() { token_ == 0 ? finish() : settle(1); }

void Send::deliver(const Acceptance& range) { to_.stream(*new Stream(*this, range)); }

void Send::settle(Count bytes) {
    unsettled_ -= bytes;
    if (unsettled_ > 0) return;
    sends->retire(std::exchange(token_, 0));
    bytes_on_offer -= data_.size();
    finish();
}

void Send::cancel() {
    if (token_ != 0) {
        to_.send(frame(FrameKind::cancel, token_, envelope_));
    } else if (!on_loan_ && to_.recall(*this)) {
        status.cancelled = true;
        finish();
    }
}

std::vector<const Send*> Send::all_on_offer() { return sends->all(); }

void Send::set_up() {
    // An answer costs more where it crosses a network, or has to wait for a CPU.
    const Parameter& given = parameter("eager_limit");
    eager_limit = given.origin == "default" && job().crowded && shared_memory().roomy() ? max_payload : given.number;
    network_eager_limit = given.origin == "default" ? longest_whole_payload : eager_limit;
    on_frame(FrameKind::accept,
             [](const Arrival& arrival) { (*sends)[arrival.frame.token].deliver(load<Acceptance>(arrival.payload)); });
    on_frame(FrameKind::settled, [](const Arrival& arrival) {
        (*sends)[arrival.frame.token].settle(std::max<Count>(amount_in(arrival.frame), 1));
    });
    on_frame(FrameKind::cancelled, [](const Arrival& arrival) {
        Send& send = (*sends)[arrival.frame.token];
        send.status.cancelled = true;
        send.settle(send.unsettled_);
    });
    on_frame(FrameKind::throttle,
             [](const Arrival& arrival) { peer(arrival.from).throttled = amount_in(arrival.frame) != 0; });
}

}  // namespace chorus
