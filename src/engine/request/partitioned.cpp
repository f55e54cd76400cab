#include "engine/request/partitioned.hpp"

#include <algorithm>

namespace chorus {

PartitionedRequest::PartitionedRequest(Worker& worker, ErrorScope& scope, Health& health, const Datatype& type,
                                       const Buffer& buffer, int partitions, Envelope envelope)
    : Request(&scope, schedule_),
      partitioning{partitions, buffer.size() / std::max(partitions, 1)},
      health_(health),
      type_(type),
      buffer_(buffer),
      envelope_(envelope),
      schedule_(worker) {
    persistent = true;
    collective = true;
}

PartitionedSend::PartitionedSend(Worker& worker, ErrorScope& scope, Health& health, const Datatype& type,
                                 const Buffer& data, int partitions, Envelope envelope, Endpoint* to)
    : PartitionedRequest(worker, scope, health, type, data, partitions, envelope), to_(to), partitions_(partitions) {
    context_ =
        mix(envelope.context, worker.next_serial()) << channel_bits | (envelope.context & ((1 << channel_bits) - 1));
    if (to != nullptr) to->send(frame(MessageFrame::eager, 0, envelope), bytes_of(context_));
}

void PartitionedSend::launch() {
    for (Partition& partition : partitions_) partition.ready.store(false, std::memory_order_relaxed);
    top_ = nobody_sends;  // An abort may have left some unsent.
    unsent_ = partitioning.partitions;
    schedule_.start([&] { return run(); });
}

Task PartitionedSend::run() {
    if (to_ == nullptr) co_return;
    if (!schedule_.depend_on(health_, to_->id)) co_return all_ready_.finish();
    schedule_.send(*to_, envelope_of(), bytes_of(partitioning));
    all_ready_.reset();
    if (unsent_ > 0) schedule_.include(all_ready_);
}

bool PartitionedSend::mark_ready(int partition) {
    Partition& marked = partitions_[partition];
    if (marked.ready.exchange(true)) fail(Err::arg, "partition {} has been marked ready already", partition);
    // Once it is on the stack, another thread may send it and free the request.
    int below = top_;
    do {
        marked.below = below;
    } while (!top_.compare_exchange_weak(below, partition));
    return below == nobody_sends;
}

void PartitionedSend::send_marked() {
    for (int empty = somebody_sends; !top_.compare_exchange_strong(empty, nobody_sends); empty = somebody_sends) {
        for (int next = top_.exchange(somebody_sends); next >= 0; next = partitions_[next].below) send(next);
    }
    schedule_.worker.stir();
}

/// The threads that have marked it have returned, so a failure is the request's.
void PartitionedSend::send(int partition) try {
    if (!all_ready_.done())  // It is done early if the request has been aborted.
        schedule_.send(*to_, envelope_of(partition),
                       buffer_.slice(partition * partitioning.bytes_each, partitioning.bytes_each));
    if (--unsent_ == 0) all_ready_.finish();
} catch (const std::exception& exception) {
    abort(code_of(exception));
}

void PartitionedSend::describe(Needs& needs) const {
    if (unsent_ > 0) {
        const auto unready = std::ranges::find_if(partitions_, [](const Partition& part) { return !part.ready; });
        needs.add(text("its own MPI_Pready of partition {}", unready - partitions_.begin()));
    } else {
        needs.add(text("the start of a partitioned receive with tag {}", envelope_.tag), {&to_->id, 1});
    }
}

/// Receives the sender's context. It keeps its place in the order even if the program frees the request first.
class PartitionedReceive::Match final : public Request {
public:
    Match(Worker& worker, Envelope envelope)
        : Request(nullptr, receive), receive(worker, envelope, bytes_of(context)) {}

    Context context = 0;
    Receive receive;

private:
    void launch() override { receive.start(); }
    [[nodiscard]] bool open_ended() const override { return true; }
};

PartitionedReceive::PartitionedReceive(Worker& worker, ErrorScope& scope, Health& health, const Datatype& type,
                                       const Buffer& buffer, int partitions, Envelope envelope, PeerId from)
    : PartitionedRequest(worker, scope, health, type, buffer, partitions, envelope), from_(from) {
    if (envelope.source == proc_null) return;
    match_ = make<Match>(worker, envelope);
    match_->start();
}

PartitionedReceive::~PartitionedReceive() {
    if (match_) match_->abandon(schedule_.worker);
}

void PartitionedReceive::launch() {
    parts_.clear();
    schedule_.start([&] { return run(); });
}

Task PartitionedReceive::run() {
    if (envelope_.source == proc_null) {
        schedule_.status.source = proc_null;
        co_return;
    }
    if (!schedule_.depend_on(health_, from_)) co_return;
    if (!match_->done()) schedule_.include(match_->receive);
    co_await schedule_.pending();
    if (const ErrorCode error = match_->receive.status.error; error != 0) throw error_with(error);
    context_ = match_->context;
    schedule_.receive(envelope_of(), bytes_of(senders_));
    co_await schedule_.pending();

    const Count sent = senders_.partitions * senders_.bytes_each;
    schedule_.status = {.source = envelope_.source, .tag = envelope_.tag, .bytes = std::min(sent, buffer_.size())};
    if (sent > buffer_.size()) {
        schedule_.record(
            record_error(Err::truncate,
                         text("the partitioned message from rank {} has {} bytes, but the receive buffer holds only {}",
                              envelope_.source, sent, buffer_.size())));
    }
    // Even what does not fit is received, so that the sender finishes and the next round starts afresh.
    for (Count part = 0; part < senders_.partitions; ++part) {
        const Count offset = std::min(part * senders_.bytes_each, buffer_.size());
        const Count size = std::min(senders_.bytes_each, buffer_.size() - offset);
        schedule_.include(parts_.emplace_back(schedule_.worker, envelope_of(part), buffer_.slice(offset, size)));
        parts_.back().start();
    }
}

bool PartitionedReceive::arrived(int partition) const {
    if (done()) return true;
    if (parts_.empty()) return false;
    // Empty partitions still say that their sender is ready, so they count as equal shares of the whole.
    const bool empty = partitioning.bytes_each == 0 || senders_.bytes_each == 0;
    const Count ours = empty ? senders_.partitions : partitioning.bytes_each;
    const Count theirs = empty ? partitioning.partitions : senders_.bytes_each;
    const auto part_at = [&](Count index) { return parts_.begin() + std::min(index, senders_.partitions); };
    return std::all_of(part_at(partition * ours / theirs), part_at(divide_up((partition + 1) * ours, theirs)),
                       [](const Receive& part) { return part.done(); });
}

ErrorCode PartitionedReceive::failure() const {
    if (schedule_.aborted() || parts_.empty()) return schedule_.status.error;
    if (!schedule_.worker.failures.any()) return 0;
    const auto part = std::ranges::find_if(parts_, &Receive::aborted);
    return part != parts_.end() ? part->status.error : 0;
}

void PartitionedReceive::describe(Needs& needs) const {
    const auto missing = std::ranges::find(parts_, false, &Receive::done) - parts_.begin();
    needs.add(parts_.empty() ? text("the start of a partitioned send with tag {}", envelope_.tag)
                             : text("the sender's partition {} of a message with tag {}", missing, envelope_.tag),
              {&from_, 1});
}

}  // namespace chorus
