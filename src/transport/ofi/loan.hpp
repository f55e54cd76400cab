// Bulk data for a peer to read, where the provider prefers tagged messages to RMA. The reader posts a receive and sends
// a pull, which this end answers with the data. That takes as many trips as a read, and the data is never unexpected.
// The last pull carries the FIN, which takes effect when the provider has done with the data.
#pragma once

#include "transport/ofi/channel.hpp"

namespace chorus::ofi {

/// While it lives, the channel's peer may pull the data.
class Loan final : public Registration, public Pooled {
public:
    Loan(Channel& channel, const Buffer& data);
    ~Loan() override;

    Channel& channel;
    const Buffer data;
    int pushes = 0;
    Ending ending;
};

inline Frame pull_for(RemoteMemory piece, Count size) {
    return {0, static_cast<std::uint32_t>(size), piece.address, piece.key};
}

/// `proof` is that of the reader's packets. Providers keep some bits of a tag for themselves.
inline std::uint64_t tag_for(std::uint64_t proof, const Frame& pull) {
    return mix(mix(proof, pull.first), pull.second) >> 4;
}

/// The answer to a pull, or the data that follows a `push` packet. It deletes itself when it has left.
class Push final : public Links<Push>, public Pooled, Fabric::Transfer {
public:
    Push(Loan& loan, const Buffer& data, std::uint64_t tag);

    /// False if it has to be tried again after a poll.
    bool start();

private:
    void completed(Count size, const std::string& failure) override;

    Loan& loan_;
    const Buffer data_;
    const std::uint64_t tag_;
};

/// The other end of a Push that no pull has asked for. The data has packet numbers of its own, so the channel handles
/// nothing later until it has landed. This then deletes itself.
class Landing final : public Pooled, Fabric::Transfer {
public:
    /// Delivers `head` at once.
    Landing(Channel& source, const Frame& frame, std::span<const std::byte> head, const RemotePayload& rest);

    /// False if it has to be tried again after a poll.
    bool post();

private:
    void completed(Count size, const std::string& failure) override;

    Channel& source_;
    const std::uint64_t tag_;
    Arrival data_;
    Scratch staged_;  ///< If the provider cannot put the data in its place.
};

}  // namespace chorus::ofi
