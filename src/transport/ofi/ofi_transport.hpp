// Frames between the ranks of a job, over libfabric: the receive buffers that all channels share, polling and sleeping.
#pragma once

#include <deque>
#include <unordered_map>

#include "transport/ofi/fabric_card.hpp"
#include "transport/ofi/trial.hpp"

namespace chorus {

class OfiTransport final : Pinned {
public:
    enum class Purpose : std::uint8_t {
        between_nodes,  ///< Only hardware will do. It starts with a trial, and delivers nothing before end_trial().
        all_ranks,
    };

    /// Fails, saying why, if there is no such fabric.
    OfiTransport(const Job& job, EventLoop& loop, NetworkUser& user, Purpose purpose, bool several_nodes);
    ~OfiTransport();

    void describe_in(Address& own) const;

    /// Says what is wrong, if `partner` does not answer a probe. Until all ranks have done this, each has to poll().
    std::string try_out(Rank partner);

    /// If the fabric has not `passed`, only destruction may follow.
    void end_trial(bool passed);

    /// The link must last as long as the transport.
    [[nodiscard]] std::unique_ptr<Link> connect(Rank rank);

    /// Null unless windows should use it.
    Card* card() { return fabric_->serves_windows ? &card_ : nullptr; }

    /// Call it until it says that the peers have all that we sent.
    bool close();

    /// Whether it may be destroyed: it has said so, nothing has been sent since, and the provider can take that.
    [[nodiscard]] bool may_destroy() const { return context_.closed && fabric_->may_close; }

    // As those of Network.
    [[nodiscard]] CheckpointObstacle obstacle_to_checkpoint() const;
    bool poll();
    Nanoseconds longest_sleep();
    [[nodiscard]] bool holds_frames() const { return context_.needed > 0; }

private:
    /// A receive buffer.
    struct Inbound final : Fabric::Transfer {
        Inbound(OfiTransport& transport, std::byte* bytes) : transport(transport), bytes(bytes) {}
        void completed(Count size, const std::string& failure) override;

        OfiTransport& transport;
        std::byte* const bytes;
        Count filled = 0;
    };

    struct Peer {
        Fabric::Index address;
        ofi::Channel* channel = nullptr;
    };

    Peer& peer(Rank rank);
    void post(Inbound& buffer);
    void arrived(Inbound& buffer);
    void dispatch(const ofi::Header& header, std::span<const std::byte> packet);
    bool retry();
    Nanoseconds longest_unwatched_sleep(Nanoseconds time);

    /// These outlast the fabric, which may have to be closed with transfers still posted. They are not from the pool,
    /// because an exit handler frees them without the library lock.
    std::unique_ptr<std::byte[]> receive_memory_;
    std::vector<std::unique_ptr<ofi::Packet>> retired_packets_;
    std::unique_ptr<Fabric> fabric_;
    std::unique_ptr<Fabric::Region> receive_region_;
    std::deque<Inbound> inbound_;
    std::vector<Inbound*> unposted_;
    std::vector<Inbound*> held_;  ///< From ranks that have heard the trial's outcome before this one.
    ofi::ChannelContext context_;
    std::vector<ofi::Channel*> retrying_;
    ofi::Trial trial_{context_};
    ofi::FabricCard card_{context_, [this](Rank rank) { return peer(rank).address; }};
    bool in_trial_;
    bool provider_aborted_ = false;  ///< It may hold its own locks, so it is not called again.
    std::unordered_map<Rank, Peer> peers_;
    std::optional<Watch> wake_up_;

    bool worked_ = true;  ///< Since the worker last thought of sleeping.
    Nanoseconds idle_since_ = 0;
    Nanoseconds awake_since_ = 0;
    Nanoseconds flush_at_ = 0;
};

}  // namespace chorus
