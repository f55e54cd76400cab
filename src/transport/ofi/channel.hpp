// The link to one rank over libfabric.
//
// A frame is one packet, copied at both ends. Bulk data is not copied: an RTS packet names it, the receiver reads it by
// RMA, and answers with a FIN. If it cannot be registered, it goes as frames instead. So it does in a fault-tolerant
// job, because a provider may keep the memory of a transfer with a dead rank for any length of time.
//
// Where each packet costs a system call, so would each step of that exchange. So bulk data of a moderate size is pushed
// instead: its head is in the packet, and the rest follows at once, as a tagged message. And the packets of a burst
// travel together, as a bundle. The link refuses the rest of a burst until it has been polled, and the worker then
// offers all that has queued up. So a send whose frame is held back does not complete, and a program that waits for it
// is the one that sends it.
//
// Providers queue without limit what has arrived before a buffer is posted for it. So a sender may be only a window of
// segments ahead of what its peer has acknowledged, in the header of any packet.
#pragma once

#include <map>
#include <unordered_map>

#include "base/list.hpp"
#include "transport/network.hpp"
#include "transport/ofi/packets.hpp"

namespace chorus::ofi {

class Channel;
class Fetch;
class Landing;
class Loan;
class Push;

/// Below this, copying through packets is quicker than registering.
inline constexpr Count shortest_exposure = 16 * KiB;

/// What a rank's channels have in common.
struct ChannelContext {
    /// Ends the job, unless its launcher soon does so for a better reason, or says that the rank has died.
    void lose(Rank rank, const std::string& failure);

    const Job& job;
    EventLoop& loop;
    NetworkUser& user;
    Fabric& fabric;
    const std::uint32_t window;

    PacketPool packets{fabric};
    std::vector<Channel*> to_retry{};
    std::vector<Channel*> to_flush{};  ///< They may have injected packets that are not known to have left.
    std::map<Rank, Alarm> losses{};
    int needed = 0;        ///< The sum of the channels' `needed_`, and the card's accesses.
    bool closed = false;   ///< The peers have all that was sent.
    bool refused = false;  ///< The provider has refused a transfer. No event need tell us when it would take it.
    bool warned_of_silence = false;
};

class Channel final : public Link, Packet::User {
public:
    Channel(ChannelContext& context, Rank rank, Fabric::Index address);
    ~Channel() override;

    bool try_send(const Frame& frame, const Buffer& payload) override;
    ZeroCopy try_send_zero_copy(const Frame& frame, const Buffer& payload) override;
    [[nodiscard]] bool holds_payload() const override { return exposed_ != nullptr || !to_copy_.empty(); }
    bool has_room(Count size, Count piece) override;
    bool release_memory() override { return !holds_payload() && reads_in_place == 0; }
    std::unique_ptr<Registration> expose(const Buffer& data) override;
    bool fetch(RemoteMemory from, Count size, const Frame& frame, const Frame& fin) override;
    [[nodiscard]] bool dormant() const override { return needs_nothing_; }
    void abandon() override;

    /// Takes a packet or a bundle, and ignores one that is not from its rank.
    void arrived(std::span<const std::byte> message);

    /// For a channel that has been taken from `to_retry`. Says whether anything has gone.
    bool retry();

    /// For one that has been taken from `to_flush`. It sends a packet whose completion shows that all have left.
    void flush();

    /// Call it until it says that the peer has all that we sent.
    bool close();

    // For a Fetch, a Loan, a Push and a Landing.
    void landed(const Arrival& data);
    void count_needed(int step);
    void tell(PacketType type, const Frame& frame = {});
    void tell_soon(PacketType type, const Frame& frame, const Ending& ending = {});  ///< From within advance().
    void end_reading(Ending ending);
    void queue(Fetch& fetch);
    void lose(const std::string& failure) {
        if (!abandoned_) context.lose(rank, failure);
    }

    /// Says whether `post()` has handed the provider a transfer. If that fails, the peer is lost.
    bool try_to(auto post) {
        try {
            if (post()) return true;
        } catch (const Error& error) {
            lose(error.what());
        }
        note_refusal();
        return false;
    }

    ChannelContext& context;
    const Rank rank;
    const Fabric::Index address;
    int reads = 0;           ///< RMA reads under way.
    int reads_in_place = 0;  ///< Reads and landings that go to memory which the worker has named.
    const std::uint64_t own_proof;
    std::unordered_map<std::uint64_t, Loan*> loans;  ///< By key.
    std::uint64_t loans_made = 0;

private:
    /// A packet of the channel's own that has yet to be sent.
    struct Notice : Links<Notice>, Pooled {
        Notice(PacketType type, const Frame& frame, const Ending& ending) : type(type), frame(frame), ending(ending) {}
        PacketType type;
        Frame frame;
        Ending ending;  ///< For a pull.
    };

    enum class Pace : std::uint8_t {
        direct,    ///< Each packet leaves by itself.
        paused,    ///< Frames are refused until the next poll.
        bundling,  ///< Short packets join a bundle, which leaves with the next poll.
    };

    bool send(PacketType type, const Frame& frame, const Buffer& payload);
    void count_sent(PacketType type, std::uint32_t segments);
    ZeroCopy push(const Frame& frame, const Buffer& payload);
    void note_refusal();
    bool add_to_bundle(PacketType type, const Frame& frame, const Buffer& payload);
    bool post_bundle();
    void set_pace(Pace pace);
    void retry_later();
    void write_packet(std::byte* place, PacketType type, const Frame& frame, const Buffer& payload) const;
    void take_spare_packet(bool needed);
    void take(const Header& header, std::span<const std::byte> packet);
    bool post(PacketType type, const Frame& frame, const Buffer& payload, const Buffer& more = {});
    void packet_done(Packet& packet, const std::string& failure) override;
    void handle_early();
    void handle(std::span<const std::byte> packet);
    void prepare_for_bulk();
    std::unique_ptr<Registration> offer(const Buffer& data);
    void set_injected(bool injected);

    /// Does what has had to wait, as far as it can. Says whether anything has gone.
    bool advance();
    [[nodiscard]] bool owes_ack() const;

    const std::uint64_t its_proof_;

    // In segments.
    std::uint32_t sent_ = 0;
    std::uint32_t acknowledged_ = 0;  ///< How many of those it has handled.
    std::uint32_t received_ = 0;
    std::uint32_t reported_ = 0;  ///< How many of those we have acknowledged.

    std::map<std::uint32_t, std::vector<std::byte>> early_;  ///< Packets that have overtaken another, by number.
    List<Notice> notices_;
    List<Fetch> fetches_;  ///< Those that have no read under way.
    Landing* unposted_landing_ = nullptr;

    // Bursts.
    Pace pace_ = Pace::direct;
    int burst_ = 0;  ///< How many frames have closely followed another.
    Nanoseconds last_frame_at_ = 0;
    Packet* bundle_ = nullptr;  ///< It counts as in flight already.
    Count bundle_size_ = 0;
    Count last_in_bundle_ = 0;  ///< Where that packet begins.

    // Bulk data on its way out.
    List<Push> pushes_;
    std::unique_ptr<Registration> exposed_;
    Count exposed_size_ = 0;
    Buffer to_copy_;
    Frame copy_frame_;
    bool prepared_for_bulk_ = false;

    int in_flight_ = 0;
    int needed_ = 0;         ///< Packets, in flight or yet to be sent, without which the peer would miss something.
    bool injected_ = false;  ///< The last packet was injected, and nothing shows yet that it has left.
    bool flushing_ = false;  ///< So an ack is to follow it.
    bool needs_nothing_ = false;  ///< It has said so since we last sent it anything.
    bool abandoned_ = false;
    bool in_to_retry_ = false;
    bool in_to_flush_ = false;
    Nanoseconds first_refused_at_ = 0;
    Nanoseconds closing_since_ = 0;
};

}  // namespace chorus::ofi
