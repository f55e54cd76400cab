// Reading bulk data from a peer's memory by RMA.
#pragma once

#include "transport/ofi/channel.hpp"

namespace chorus::ofi {

/// It reads one piece at a time, and delivers each. A piece goes straight to its place if that is contiguous and can be
/// registered, and otherwise through a packet. At the end it tells the peer, and deletes itself.
class Fetch final : public Links<Fetch>, public Pooled, Fabric::Transfer, Packet::User {
public:
    Fetch(Channel& source, const RemotePayload& data, const Frame& frame, const Ending& ending)
        : source_(source), unread_(data), piece_{frame, source.rank, nullptr, 0}, ending_(ending) {}

    /// False if it has to be tried again after a poll.
    bool start_read();

private:
    bool read(const Fabric::Region& region, Fabric::Transfer& transfer);
    void completed(Count size, const std::string& failure) override;
    void packet_done(Packet& packet, const std::string& failure) override;
    void piece_read(const std::string& failure);

    Channel& source_;
    RemotePayload unread_;
    Arrival piece_;
    const Ending ending_;
    std::unique_ptr<Fabric::Region> place_;
    bool through_packets_ = false;
};

}  // namespace chorus::ofi
