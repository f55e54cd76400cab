// Finding out, as a job starts, whether its fabric carries packets between nodes.
#pragma once

#include "transport/ofi/channel.hpp"

namespace chorus::ofi {

/// A rank sends a probe of full size to one rank on another node, and answers each that it gets with an echo. Neither
/// goes through a channel, because the worker must have none if the job settles on TCP.
class Trial final : Packet::User {
public:
    explicit Trial(ChannelContext& context) : context_(context) {}

    void send(PacketType type, Rank to, Fabric::Index address) { unsent_.push_back({type, to, address}); }

    /// Sends what the provider will now take.
    void advance();

    bool echoed = false;
    std::string failure;  ///< What the provider has said about a packet, if anything.

private:
    struct Unsent {
        PacketType type;
        Rank to;
        Fabric::Index address;
    };

    bool post(const Unsent& unsent);
    void packet_done(Packet& packet, const std::string& why) override;

    ChannelContext& context_;
    std::vector<Unsent> unsent_;
};

}  // namespace chorus::ofi
