// Frames between the ranks of one machine, through the job's shared memory.
#pragma once

#include <span>

#include "transport/shm/arena.hpp"
#include "transport/shm/inbox.hpp"
#include "transport/shm/kernel_copy.hpp"

namespace chorus {

/// Where in its job's memory a process's inbox lies, for a process of another job to map.
struct InboxPlace {
    Count station;
    Count ring;
    std::uint32_t slot_count;
    PeerId guest;  ///< What the inbox's owner calls that process.
};

/// The memory needs no setting up, so a rank may send to one that has not started yet.
class ShmTransport : Pinned {
public:
    explicit ShmTransport(const Job& job);

    /// To a rank on this machine.
    [[nodiscard]] std::unique_ptr<Link> connect(Rank rank);

    /// To `peer`, of another job, whose memory is `file`. Fails if `place` is not in it.
    [[nodiscard]] std::unique_ptr<Link> visit(PeerId peer, int file, const InboxPlace& place);
    [[nodiscard]] InboxPlace own_place(PeerId guest) const;

    /// For the child of a fork: puts private memory, in its first state, in the place of the job's.
    void leave_to_parent();

    /// Delivers one frame if there is one.
    [[gnu::always_inline]] bool poll(Deliver deliver) {
        if (!reader_.has_frame()) return false;
        if (const std::uint64_t blocked_senders = reader_.read(deliver)) wake(blocked_senders);
        return true;
    }

    /// If so, its sender may have looked at the doorbell too early to ring it.
    [[nodiscard]] bool frame_on_its_way() const { return reader_.frame_on_its_way(); }

    /// Whether an inbox has room for the longest payload from every other rank at once.
    [[nodiscard]] bool roomy() const { return (seated_ - 1) * max_payload <= Inbox::data_bytes; }

    [[nodiscard]] Doorbell& doorbell(Rank rank) const { return station(rank).inbox.doorbell; }
    void show_attendance(bool attends) const { station(rank_).card.attends.store(attends, std::memory_order_relaxed); }
    Arena& arena() { return arena_; }

private:
    class Visit;

    /// The small shared state of a rank. These lie together, so that reaching every peer touches few pages.
    struct Station {
        Inbox::Control inbox;
        alignas(contention_distance) KernelCopy::Card card;
    };

    static Count ring_bytes(std::uint32_t slot_count) { return slot_count * cache_line + Inbox::data_bytes; }
    static Inbox inbox_at(Station& station, std::byte* ring, std::uint32_t slot_count);

    [[nodiscard]] int seat(Rank rank) const { return seats_.empty() ? rank : seats_[rank]; }
    [[nodiscard]] Station& station(Rank rank) const { return stations_[seat(rank)]; }
    std::byte* map_next(const Job& job, Count size);
    [[nodiscard]] Inbox inbox(Rank rank) const;
    void wake(std::uint64_t blocked_senders) const;

    Rank rank_;
    int size_;
    std::vector<int> seats_;  ///< By rank: its index on this machine, or -1. Empty if all ranks are here.
    int seated_;
    std::vector<std::span<std::byte>> parts_;
    Count mapped_;  ///< Where in the job's memory the next part begins.
    Station* stations_;
    std::uint32_t slot_count_;
    Count rings_offset_;
    std::byte* rings_;
    Arena arena_;
    Parcels parcels_;
    InboxReader reader_;
    std::vector<Visit*> visits_;
};

}  // namespace chorus
