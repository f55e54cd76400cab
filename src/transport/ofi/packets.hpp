// What ranks send each other over libfabric, and the registered memory that it goes through.
#pragma once

#include <array>
#include <vector>

#include "process/pooled.hpp"
#include "transport/ofi/fabric.hpp"

namespace chorus::ofi {

enum class PacketType : std::uint8_t {
    // These are numbered, and handled in that order.
    frame,
    rts,        ///< A frame of bulk data, which carries a RemotePayload in its stead.
    pull,       ///< Asks for a piece of such data as a tagged message; see Loan.
    push,       ///< Like an rts, but has the head of the data, and the rest follows unasked; see Landing.
    fin,        ///< That data has been read.
    close,      ///< The sender needs nothing more.
    close_ack,  ///< Everything up to the close has arrived.

    ack,    ///< Says only what every header does.
    probe,  ///< See Trial.
    echo,
};

struct Header {
    Frame frame;
    std::uint64_t proof;
    std::uint32_t number;        ///< How many segments the sender has sent us before this packet.
    std::uint32_t acknowledged;  ///< How many of ours it has handled. Both wrap around.
    Rank from;
    PacketType type;
    std::uint16_t next = 0;  ///< In a bundle: the size of this packet, unless it is the last.
};

struct RemotePayload {
    RemoteMemory remote;
    Count size;
};

/// How the owner of bulk data learns that it has all been read.
struct Ending {
    PacketType type = PacketType::ack;  ///< A fin, or a frame. An ack says that more is to be read.
    Frame frame;
};

inline constexpr Count packet_capacity = sizeof(Header) + longest_whole_payload;

/// Any process on the fabric can send to us, so every packet shows that its sender knows the job's secret.
std::uint64_t proof_for(const Job& job, Rank from, Rank to);

/// For the memory that a rank cannot do without. Fails where Fabric::register_memory gives null.
std::unique_ptr<Fabric::Region> register_packets(Fabric& fabric, const Buffer& memory);

class PacketPool;

/// Registered memory for one send, or to read into.
class Packet final : public Fabric::Transfer {
public:
    class User {
    public:
        /// The packet goes back to its pool after this.
        virtual void packet_done(Packet& packet, const std::string& failure) = 0;

    protected:
        ~User() = default;
    };

    explicit Packet(PacketPool& pool) : pool_(pool) {}

    /// Not from the pool, because a trial runs without the library lock.
    std::array<std::byte, packet_capacity> bytes;
    std::unique_ptr<Fabric::Region> region;
    bool needed = false;  ///< For the user.

private:
    friend class PacketPool;

    void completed(Count size, const std::string& failure) override;

    PacketPool& pool_;
    User* user_ = nullptr;
};

class PacketPool : Pinned {
public:
    static constexpr int least_packets = 8;

    explicit PacketPool(Fabric& fabric);

    /// The same packet until take_spare(). Null if all are in use, and no more memory can be registered.
    Packet* spare() { return !spare_.empty() || grow() ? spare_.back() : nullptr; }

    /// For when the provider has accepted a transfer of that packet.
    void take_spare(Packet::User& user) {
        spare_.back()->user_ = &user;
        spare_.pop_back();
    }

    [[nodiscard]] bool any_in_use() const { return spare_.size() < all_.size(); }

    /// At the end: deregisters all packets, and hands them over.
    std::vector<std::unique_ptr<Packet>> retire();

private:
    friend class Packet;

    bool grow();

    Fabric& fabric_;
    std::vector<std::unique_ptr<Packet>> all_;
    std::vector<Packet*> spare_;
};

}  // namespace chorus::ofi
