#include "machine/wire.hpp"

#include "engine/protocol/frames.hpp"
#include "machine/heap.hpp"
#include "machine/simulation.hpp"

namespace chorus::simulation {

void Packet::own_payload() {
    const Uncharged uncharged;
    if (!copy.empty()) return;
    copy.resize(payload.size());
    payload.pack(reinterpret_cast<std::byte*>(copy.data()));
    payload = bytes_of_all(copy);
}

Wire::Wire(SimulatedRank& from, SimulatedRank& to, std::unique_ptr<Link> shared_memory)
    : from_(from), to_(to), shared_memory_(std::move(shared_memory)) {
    takes_long_payloads = !shared_memory_ && from.simulation.setup.bulk_data;
}

Wire::~Wire() {
    while (!packets_.empty()) delete &packets_.pop();
}

Link::ZeroCopy Wire::try_send_zero_copy(const Frame& frame, const Buffer& payload) {
    const bool zero_copy = takes_long_payloads && payload.size() >= 4 * KiB;
    if (!take(frame, payload, zero_copy)) return ZeroCopy::refused;
    return zero_copy ? ZeroCopy::under_way : ZeroCopy::sent;
}

/// A real sender is still inside its call until the chunks that it has sent are in the inbox.
bool Wire::peer_in_progress() const {
    if (const Wire* back = from_.simulation.wire(to_.job.rank, from_.job.rank)) {
        for (const Packet& packet : back->packets_) {
            if (packet.frame.kind == static_cast<std::uint8_t>(MessageFrame::chunk)) return true;
        }
    }
    return cma().peer_in_progress();
}

bool Wire::release_memory() {
    if (from_.simulation.setup.pins_memory) return !holds_payload();
    for (Packet& packet : packets_) {
        if (!packet.fin) packet.own_payload();
    }
    return true;
}

std::unique_ptr<Registration> Wire::expose(const Buffer& data) {
    if (!from_.simulation.setup.rma_reads) return nullptr;
    auto exposure = std::make_unique<Registration>();
    exposure->remote = {reinterpret_cast<std::uint64_t>(data.data()), 0};
    return exposure;
}

bool Wire::fetch(RemoteMemory from, Count size, const Frame& frame, const Frame& fin) {
    const Uncharged uncharged;
    auto* read = new Packet{{}, frame, from_.job.rank, {displace(nullptr, static_cast<Aint>(from.address)), size}};
    read->fin = fin;
    push(*read);
    return true;
}

/// The data goes back to the reader, and what is left of the packet is the FIN.
void Wire::serve_read(Packet& read) {
    const Uncharged uncharged;
    std::unique_ptr<Packet> data(new Packet{{}, read.frame, to_.job.rank, std::exchange(read.payload, {})});
    data->bulk = true;
    data->own_payload();
    from_.network->accept(std::move(data));
    read.frame = *read.fin;
}

void Wire::push(Packet& packet) {
    packet.arrival = arrival_for(packet.payload.size());
    if (packets_.empty()) from_.simulation.scheduler.queue(*this, packet.arrival);
    packets_.push(packet);
    ++length_;
    from_.packets_on_network += shared_memory_ ? 0 : 1;
}

/// What a sender leaves in an inbox if it dies while it writes.
void Wire::claim_and_leave(Count size) {
    if (!shared_memory_) return;
    auto* doorbell = reinterpret_cast<std::byte*>(&from_.worker->shm.doorbell(to_.job.rank));
    auto& control = *reinterpret_cast<Inbox::Control*>(doorbell - offsetof(Inbox::Control, doorbell));
    const Inbox::Position end = control.claimed.load().after(size);
    const Inbox::Position consumed = control.consumed;
    if (end.slots - consumed.slots <= to_.node.page().inbox_slots && end.bytes - consumed.bytes <= Inbox::data_bytes)
        control.claimed = end;
}

void Wire::lose_last_frames() {
    for (Count lost = shared_memory_ ? 0 : from_.simulation.scheduler.up_to(length_); lost > 0; --lost, --length_) {
        Packet& last = packets_.back();
        packets_.remove(last);
        delete &last;
    }
}

bool Wire::take(const Frame& frame, const Buffer& payload, bool zero_copy) {
    Simulation& simulation = from_.simulation;
    Scheduler& scheduler = simulation.scheduler;
    const Count longest = payload.contiguous() ? longest_bulk_payload : longest_whole_payload;
    if (payload.size() > (takes_long_payloads ? longest : max_payload))
        simulation.fail(text("rank {} gives a link {} bytes, more than it takes", from_.job.rank, payload.size()));

    from_.take_step([&] { claim_and_leave(payload.size()); });
    const bool full = length_ >= simulation.setup.window;
    if (full || scheduler.by_chance(simulation.setup.faults.refusal)) {
        if (!full) scheduler.queue(*this, from_.now() + microsecond);
        sender_waits_ = true;
        return false;
    }

    const Uncharged uncharged;
    if (&from_ != &to_) {
        Traffic& traffic = shared_memory_ ? from_.sent_in_node : from_.sent_on_network;
        ++traffic.frames;
        const auto kind = static_cast<MessageFrame>(frame.kind);
        if (kind <= MessageFrame::rts || kind > MessageFrame::throttle) ++traffic.messages;
        traffic.bytes += payload.size();
    }
    Count offset = 0;
    do {
        auto* packet = new Packet{{}, frame, from_.job.rank, payload.slice(offset, longest_whole_payload)};
        packet->frame.first += offset;
        packet->bulk = payload.size() > longest_whole_payload;
        packet->zero_copy = zero_copy;
        if (!zero_copy) packet->own_payload();
        push(*packet);
        zero_copies_ += zero_copy ? 1 : 0;
        offset += longest_whole_payload;
    } while (offset < payload.size());
    return true;
}

Nanoseconds Wire::arrival_for(Count bytes) {
    const Setup& setup = from_.simulation.setup;
    Scheduler& scheduler = from_.simulation.scheduler;
    from_.spend_on_frame(shared_memory_ ? bytes : 0);
    Nanoseconds time = from_.now();
    if (shared_memory_) {
        time += from_.latency_to(to_);
    } else {
        Nanoseconds& link = from_.node.link_busy_until;
        link = std::max(link, scheduler.now()) + bytes * setup.costs.network_per_kib / KiB;
        time = std::max(time, link) + setup.costs.network_latency;
    }
    if (scheduler.by_chance(setup.faults.delay)) time += scheduler.up_to(setup.faults.longest_delay);
    return time + scheduler.up_to(setup.costs.jitter);
}

bool Wire::hand_over() {
    Simulation& simulation = from_.simulation;
    Packet& first = packets_.front();
    const bool lost = simulation.loses_frames(from_.job.rank, to_.job.rank);
    if (!lost && shared_memory_ && !shared_memory_->try_send(first.frame, first.payload)) return false;

    std::unique_ptr<Packet> packet(&packets_.pop());
    --length_;
    simulation.note_arrival(*packet, to_.job.rank);
    to_.spend_on_frame(shared_memory_ ? packet->payload.size() : 0);
    const bool payloads_let_go = packet->zero_copy && --zero_copies_ == 0;
    if (!shared_memory_) {
        --from_.packets_on_network;
        if (packet->fin && !lost) serve_read(*packet);
        packet->own_payload();
        if (!lost) to_.network->accept(std::move(packet));
    }
    if (std::exchange(sender_waits_, false) || payloads_let_go) from_.ring();
    return true;
}

bool Wire::pump() {
    Scheduler& scheduler = from_.simulation.scheduler;
    while (!packets_.empty() && !from_.simulation.holds_frames()) {
        if (packets_.front().arrival > scheduler.now()) {
            scheduler.queue(*this, packets_.front().arrival);
            break;
        }
        if (!hand_over()) return false;
    }
    inbox_full_ = false;
    return true;
}

void Wire::restart() {
    if (!packets_.empty()) from_.simulation.scheduler.queue(*this, packets_.front().arrival);
}

void Wire::happen() {
    if (length_ < from_.simulation.setup.window && std::exchange(sender_waits_, false)) from_.ring();
    // If the first packet is not due, this event was for a refusal, and the packet has one of its own.
    if (inbox_full_ || packets_.empty() || packets_.front().arrival > from_.simulation.scheduler.now()) return;
    inbox_full_ = !pump();
    if (inbox_full_) to_.blocked_wires.push_back(this);
}

}  // namespace chorus::simulation
