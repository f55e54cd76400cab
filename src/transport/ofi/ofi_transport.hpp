// Frames between the ranks of a job, over libfabric. A frame is one packet, copied through registered memory at both
// ends. Bulk data is not copied: a packet lends it, the receiver reads it by RMA, and another packet gives it back.
#pragma once

#include <deque>

#include "transport/card.hpp"
#include "transport/ofi/fabric.hpp"
#include "transport/poller.hpp"
#include "transport/transport.hpp"

namespace chorus {

class OfiTransport final : Device {
public:
    /// Fails, saying why, if there is no such fabric.
    OfiTransport(bool hardware_only, bool other_machines, Recipient recipient, Directory directory);
    ~OfiTransport();

    void describe_in(Card& own) const;

    /// The link must last as long as the transport.
    [[nodiscard]] std::unique_ptr<Link> connect(Rank rank);

    /// Call it until it says that the peers have all that we sent.
    bool take_leave();

    /// Whether it has said so, and nothing has been sent since.
    [[nodiscard]] bool has_left() const { return has_left_; }

private:
    struct Header;
    class Packet;
    class Outbound;
    class Inbound;
    class Fetch;
    class Channel;

    bool poll() override;
    Nanoseconds longest_sleep() override;
    [[nodiscard]] bool holds_frames() const override { return unsent_ > 0; }

    Outbound& spare_packet();
    void arrived(std::span<const std::byte> packet);

    /// Does it now, or else after each poll until it says that it has worked.
    void insist(std::function<bool()> post);

    std::unique_ptr<Fabric> fabric_;
    Recipient recipient_;
    Directory directory_;
    std::vector<std::unique_ptr<Packet>> packets_;
    std::vector<Outbound*> spare_packets_;
    std::vector<Channel*> channels_;  ///< By rank.
    std::deque<std::function<bool()>> to_retry_;
    std::optional<Watch> wake_up_;
    Alarm loss_;
    int unsent_ = 0;  ///< The sum of the channels' `needed_`.
    bool has_left_ = false;
    bool refused_a_send_ = false;  ///< Since the last sleep. Nothing need announce that it would work now.
};

}  // namespace chorus
