// Wires: simulated links. Each holds its frames until they are due, and then hands them to the real shared-memory link
// or to the receiver's simulated network.
#pragma once

#include <optional>

#include "base/list.hpp"
#include "machine/scheduler.hpp"
#include "transport/link.hpp"

namespace chorus::simulation {

class SimulatedRank;

/// A frame on its way, or a piece of one with bulk data.
struct Packet : Links<Packet> {
    /// Copies the payload, if that is still in the sender's memory.
    void own_payload();

    Frame frame;
    PeerId from;
    Buffer payload;
    std::string copy;
    Nanoseconds arrival = 0;
    bool bulk = false;
    bool zero_copy = false;

    /// If set, this is an RMA read. Its payload is in the memory of the rank that it goes to, which gets this frame.
    std::optional<Frame> fin;
};

class Wire final : public Link, Event, DirectAccess {
public:
    /// Without `shared_memory`, it crosses the network.
    Wire(SimulatedRank& from, SimulatedRank& to, std::unique_ptr<Link> shared_memory);
    ~Wire() override;

    bool try_send(const Frame& frame, const Buffer& payload) override { return take(frame, payload, false); }
    ZeroCopy try_send_zero_copy(const Frame& frame, const Buffer& payload) override;
    [[nodiscard]] bool holds_payload() const override { return zero_copies_ > 0; }
    bool release_memory() override;
    void abandon() override { release_memory(); }
    std::unique_ptr<Registration> expose(const Buffer& data) override;
    bool fetch(RemoteMemory from, Count size, const Frame& frame, const Frame& fin) override;
    bool has_room(Count size, Count piece) override {
        return shared_memory_ && length_ == 0 && shared_memory_->has_room(size, piece);
    }
    DirectAccess* direct_access() override {
        return shared_memory_ && shared_memory_->direct_access() != nullptr ? this : nullptr;
    }

    [[nodiscard]] const List<Packet>& packets() const { return packets_; }

    /// Hands over the first packet, due or not. False if the receiver's inbox is full.
    bool hand_over();

    /// Hands over the packets that are due. False if the inbox is full: call it again once the receiver has run.
    bool pump();

    /// For when its sender dies: some of the packets on their way never arrive.
    void lose_last_frames();

    /// Has the packets that were held back arrive by themselves.
    void restart();

private:
    bool take(const Frame& frame, const Buffer& payload, bool zero_copy);
    void claim_and_leave(Count size);
    void push(Packet& packet);
    void serve_read(Packet& read);
    Nanoseconds arrival_for(Count bytes);
    void happen() override;

    [[nodiscard]] DirectAccess& cma() const { return *shared_memory_->direct_access(); }
    bool read(Buffer local, Aint remote) override { return cma().read(local, remote); }
    bool write(Buffer local, Aint remote) override { return cma().write(local, remote); }
    [[nodiscard]] bool peer_in_progress() const override;
    bool claim_idle_peer() override { return cma().claim_idle_peer(); }
    [[nodiscard]] std::uint32_t peer_revocations() const override { return cma().peer_revocations(); }
    [[nodiscard]] std::uint32_t peer_streams_ended() const override { return cma().peer_streams_ended(); }

    SimulatedRank& from_;
    SimulatedRank& to_;
    std::unique_ptr<Link> shared_memory_;
    List<Packet> packets_;
    int length_ = 0;
    int zero_copies_ = 0;
    bool sender_waits_ = false;
    bool inbox_full_ = false;
};

}  // namespace chorus::simulation
