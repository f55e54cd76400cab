// Frames between the ranks of one machine, through the job's shared memory.
#pragma once

#include "transport/shm/arena.hpp"
#include "transport/shm/inbox.hpp"
#include "transport/shm/kernel_copy.hpp"

namespace chorus {

/// The memory needs no setting up, so a rank may send to one that has not started yet.
class ShmTransport : Pinned {
public:
    explicit ShmTransport(const Job& job);

    [[nodiscard]] std::unique_ptr<Link> connect(Rank rank) const;

    /// Delivers one frame if there is one.
    bool poll(Deliver deliver) {
        if (!reader_.has_frame()) return false;
        if (const std::uint64_t blocked_senders = reader_.read(deliver)) wake(blocked_senders);
        return true;
    }

    /// If so, its sender may have looked at the doorbell too early to ring it.
    [[nodiscard]] bool frame_on_its_way() const { return reader_.frame_on_its_way(); }

    [[nodiscard]] Doorbell& doorbell(Rank rank) const { return stations_[rank].inbox.doorbell; }
    Arena& arena() { return arena_; }

private:
    /// The small shared state of a rank. These lie together, so that reaching every peer touches few pages.
    struct Station {
        Inbox::Control inbox;
        alignas(contention_distance) KernelCopy::Card card;
    };

    [[nodiscard]] Count ring_bytes() const { return slot_count_ * cache_line + Inbox::data_bytes; }
    [[nodiscard]] Inbox inbox(Rank rank) const;
    void wake(std::uint64_t blocked_senders) const;

    Rank rank_;
    int size_;
    Station* stations_;
    std::uint32_t slot_count_;
    std::byte* rings_;
    Arena arena_;
    InboxReader reader_;
};

}  // namespace chorus
