#include "engine/endpoint.hpp"

#include <algorithm>

#include "engine/worker.hpp"

namespace chorus {

namespace {

constexpr int room_for_guests = 32;

Scratch packed_copy_of(const Buffer& data) {
    Scratch packed(data.size());
    data.pack(packed.data());
    return packed;
}

class CopiedFrame final : public Outgoing, public Pooled {
public:
    CopiedFrame(const Frame& frame, const Buffer& payload) : frame_(frame), payload_(packed_copy_of(payload)) {}

    bool emit(Endpoint& to) override { return to.put(frame_, bytes_of_all(payload_)); }
    void emitted() override { delete this; }

private:
    Frame frame_;
    Scratch payload_;
};

/// Sends nothing. It is in a queue only to be asked again at each poll.
class AwaitedRelease final : public Outgoing, public Pooled {
public:
    explicit AwaitedRelease(Operation& operation) : operation_(operation) {}

    bool emit(Endpoint& to) override { return to.link->release_memory(); }
    void emitted() override {
        operation_.finish();
        delete this;
    }

private:
    Operation& operation_;
};

class LinkToNowhere final : public Link {
public:
    bool try_send(const Frame& /*frame*/, const Buffer& /*payload*/) override { return true; }
    [[nodiscard]] bool dormant() const override { return true; }
};

}  // namespace

Endpoint::Endpoint(Worker& worker, PeerId id, std::unique_ptr<Link> link)
    : worker(worker),
      link(std::move(link)),
      id(id),
      sends_until_poll(worker.tuning.sends_per_poll),
      eager_limit(worker.tuning.eager_limit),
      counted_(!worker.peers.is_guest(id) && !worker.peers.shares_memory_with(id)) {}

bool Endpoint::put_and_count(const Frame& frame, const Buffer& payload) {
    const bool sent = link->try_send(frame, payload);
    if (sent) worker.count_on_network(*this, payload.size(), 1);
    return sent;
}

Link::ZeroCopy Endpoint::put_zero_copy(const Frame& frame, const Buffer& payload) {
    if (payload.on_device()) {
        const Scratch staged = packed_copy_of(payload);
        const Link::ZeroCopy result = put_zero_copy(frame, bytes_of_all(staged));
        // This is no bulk data, so a link that still needs it takes a copy.
        if (result == Link::ZeroCopy::under_way) link->release_memory();
        return result;
    }
    const Link::ZeroCopy result = link->try_send_zero_copy(frame, payload);
    if (counted_ && result != Link::ZeroCopy::refused) worker.count_on_network(*this, payload.size(), 1);
    return result;
}

void Endpoint::fetch(RemoteMemory from, Count size, const Frame& frame, const Frame& fin) {
    if (!link->fetch(from, size, frame, fin))
        fail(Err::other, "a peer has offered an RMA read on a link that has none");
    // The data is on the network from now on, although its sender does not know. So is the FIN.
    if (counted_) worker.count_on_network(*this, size + 1, 1);
}

void Endpoint::send(const Frame& frame, const Buffer& payload) {
    if (!try_send(frame, payload)) send(*new CopiedFrame(frame, payload));
}

void Endpoint::send_or_queue(Outgoing& outgoing, List<Outgoing>& queue) {
    if (queue.empty() && outgoing.emit(*this)) return outgoing.emitted();
    queue.push(outgoing);
    note_backlog();
}

void Endpoint::finish_when_released(Operation& operation) {
    if (link->release_memory()) return operation.finish();
    stream(*new AwaitedRelease(operation));
}

void Endpoint::throttle(bool on) {
    throttle_wanted_ = on;
    note_backlog();
}

void Endpoint::set_throttled(bool on) { eager_limit = on ? -1 : worker.tuning.eager_limit; }

void Endpoint::note_backlog() {
    if (!std::exchange(backlogged_, true)) worker.endpoints.backlogged_.push_back(this);
    worker.main.sleepers.ask_for_poll();  // A sleeping thread may be the only one left to send it.
    Worker::ask_for_chores();
}

bool Endpoint::retry() {
    advanced = false;
    // A peer that has closed its connection may have exited, and is not called for this.
    if (throttle_wanted_ != throttle_sent_ &&
        (link->dormant() || put(frame(MessageFrame::throttle, 0, throttle_wanted_ ? 1 : 0), {}))) {
        throttle_sent_ = throttle_wanted_;
    }
    for (List<Outgoing>* queue : {&in_order_, &bulk_}) {
        while (!queue->empty() && queue->front().emit(*this)) {
            queue->pop().emitted();
            advanced = true;
        }
    }
    backlogged_ = !in_order_.empty() || !bulk_.empty() || throttle_wanted_ != throttle_sent_;
    return advanced;
}

void Endpoint::lose() {
    link->abandon();
    abandoned_ = std::exchange(link, std::make_unique<LinkToNowhere>());
    set_throttled(true);  // So every message becomes a Send, which can fail.
    if (abandoned_->release_memory()) worker.unexpected.end_arrival(id);
    counted_ = false;
    worker.job.state->balance -= std::exchange(balance, 0);
}

Endpoints::Endpoints(Worker& worker) : table_(worker.job.size + room_for_guests), worker_(worker) {}

Endpoint& Endpoints::open(PeerId id) {
    const Job& job = worker_.job;
    if (job.forked && id != job.rank) fail(Err::other, "{}", child_has_no_peers);
    worker_.announce(EventKind::peer_met, id);
    const bool local = worker_.peers.shares_memory_with(id);
    std::unique_ptr<Link> link =
        local ? worker_.shm.connect(id) : worker_.network().connect(id, worker_.peers.identity_of(id));
    if (local && id != job.rank && worker_.side == 0 && worker_.tuning.logs_connections)
        log_connection(job, worker_.peers.address_of(id), "shared memory");
    Endpoint& endpoint = table_.emplace(id, worker_, id, worker_.platform.adapt(std::move(link), id));
    if (id < std::ssize(lowest_)) lowest_[id] = &endpoint;
    if (worker_.failures.is_dead(id)) endpoint.lose();
    return endpoint;
}

bool Endpoints::retry_backlogged() {
    bool sent_any = false;
    for (Endpoint* waiting : backlogged_) sent_any |= waiting->retry();
    std::erase_if(backlogged_, [](const Endpoint* waiting) { return !waiting->backlogged_; });
    return sent_any;
}

bool Endpoints::all_sent() const {
    return std::ranges::all_of(
        backlogged_, [](const Endpoint* waiting) { return waiting->in_order_.empty() && waiting->bulk_.empty(); });
}

bool Endpoints::frames_wait() const {
    return std::ranges::any_of(backlogged_, [](const Endpoint* waiting) { return !waiting->in_order_.empty(); });
}

std::vector<Send*> Endpoints::queued_sends() const {
    std::vector<Send*> sends;
    for (const Endpoint* waiting : backlogged_) {
        for (const List<Outgoing>* queue : {&waiting->in_order_, &waiting->bulk_}) {
            for (Outgoing& outgoing : *queue) {
                if (Send* send = outgoing.as_send()) sends.push_back(send);
            }
        }
    }
    return sends;
}

void Endpoints::leave_to_parent() {
    backlogged_.clear();
    lowest_ = {};
    std::swap(inherited_.emplace_back(1), table_);
}

}  // namespace chorus
