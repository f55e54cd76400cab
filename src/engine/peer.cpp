#include "engine/peer.hpp"

#include "engine/progress.hpp"

namespace chorus {
namespace {

class CopiedFrame final : public Outgoing, public Pooled {
public:
    CopiedFrame(const Frame& frame, const Buffer& payload) : frame_(frame), payload_(payload.size()) {
        payload.pack(payload_.data());
    }
    bool emit(Peer& peer) override { return peer.link->try_send(frame_, bytes_of_all(payload_)); }
    void emitted() override { delete this; }

private:
    Frame frame_;
    Scratch payload_;
};

}  // namespace

constinit Immortal<std::vector<Peer*>> Peer::backlogged;
constinit Immortal<std::vector<std::unique_ptr<Peer>>> peer_table;

void Peer::send(const Frame& frame, const Buffer& payload) {
    if (!try_send(frame, payload)) send(*new CopiedFrame(frame, payload));
}

void Peer::send_or_queue(Outgoing& outgoing, Queue<Outgoing>& queue) {
    if (queue.empty() && outgoing.emit(*this)) return outgoing.emitted();
    queue.push(outgoing);
    note_backlog();
}

void Peer::throttle(bool on) {
    throttle_wanted_ = on;
    note_backlog();
}

void Peer::note_backlog() {
    if (!std::exchange(listed_, true)) backlogged->push_back(this);
    Operation::news = true;  // A sleeping thread may be the only one left to send it.
    review_before_returning();
}

bool Peer::retry() {
    advanced = false;
    // A peer that has closed its connection may have exited, and is not called for this.
    if (throttle_wanted_ != throttle_sent_ &&
        (link->dormant() || link->try_send(frame(FrameKind::throttle, 0, throttle_wanted_ ? 1 : 0), {}))) {
        throttle_sent_ = throttle_wanted_;
    }
    for (Queue<Outgoing>* queue : {&in_order_, &bulk_}) {
        while (!queue->empty() && queue->front().emit(*this)) {
            queue->pop().emitted();
            advanced = true;
        }
    }
    listed_ = !in_order_.empty() || !bulk_.empty() || throttle_wanted_ != throttle_sent_;
    return advanced;
}

bool Peer::retry_backlogged() {
    bool sent_any = false;
    for (Peer* waiting : *backlogged) sent_any |= waiting->retry();
    std::erase_if(*backlogged, [](const Peer* waiting) { return !waiting->listed_; });
    Operation::news |= sent_any;
    return sent_any;
}

bool Peer::all_sent() {
    return std::ranges::all_of(
        *backlogged, [](const Peer* waiting) { return waiting->in_order_.empty() && waiting->bulk_.empty(); });
}

bool Peer::frames_wait() {
    return std::ranges::any_of(*backlogged, [](const Peer* waiting) { return !waiting->in_order_.empty(); });
}

void Peer::forget_all() {
    backlogged->clear();
    static Immortal<std::vector<std::vector<std::unique_ptr<Peer>>>> inherited;
    inherited->emplace_back(peer_table->size()).swap(*peer_table);
}

}  // namespace chorus
