// Frames between the ranks of a job, over libfabric. A frame is one packet, copied through registered memory at both
// ends. Bulk data is not copied: an RTS packet names it, the receiver reads it by RMA, and answers with a FIN.
#pragma once

#include <deque>

#include "os/event_loop.hpp"
#include "transport/address.hpp"
#include "transport/network.hpp"
#include "transport/ofi/fabric.hpp"

namespace chorus {

class OfiTransport final : Pinned {
public:
    /// Fails, saying why, if there is no such fabric.
    OfiTransport(const Job& job, EventLoop& loop, NetworkUser& user, bool hardware_only, bool other_machines);
    ~OfiTransport();

    void describe_in(Address& own) const;

    /// The link must last as long as the transport.
    [[nodiscard]] std::unique_ptr<Link> connect(Rank rank);

    /// Call it until it says that the peers have all that we sent.
    bool close();

    /// Whether it has said so, and nothing has been sent since.
    [[nodiscard]] bool is_closed() const { return is_closed_; }

    // As those of Network.
    bool poll();
    Nanoseconds longest_sleep();
    [[nodiscard]] bool holds_frames() const { return unsent_ > 0; }

private:
    struct Header;
    class Packet;
    class Outbound;
    class Inbound;
    class Fetch;
    class Channel;

    Outbound& spare_packet();
    void arrived(std::span<const std::byte> packet);

    /// Does it now, or else after each poll until it says that it has worked.
    void post_or_queue(std::function<bool()> post);

    const Job& job_;
    EventLoop& loop_;
    std::unique_ptr<Fabric> fabric_;
    NetworkUser& user_;
    std::vector<std::unique_ptr<Packet>> packets_;
    std::vector<Outbound*> spare_packets_;
    std::vector<Channel*> channels_;  ///< By rank.
    std::deque<std::function<bool()>> to_retry_;
    std::optional<Watch> wake_up_;
    Alarm loss_;
    int unsent_ = 0;  ///< The sum of the channels' `needed_`.
    bool is_closed_ = false;
    bool refused_a_send_ = false;  ///< Since the last sleep. No event need tell us when it would work.
};

}  // namespace chorus
