// Frames between the ranks of one node, through the job's shared memory.
#pragma once

#include <map>
#include <span>

#include "process/range_list.hpp"
#include "transport/shm/arena.hpp"
#include "transport/shm/cma.hpp"
#include "transport/shm/inbox.hpp"

namespace chorus {

/// Where in its job's memory a process's inbox lies, for a process of another job to map.
struct InboxPlace {
    Count control_block;
    Count ring;
    std::uint32_t slot_count;
    PeerId guest;  ///< What the inbox's owner calls that process.
    Count intent;  ///< Where that process is to show its Inbox::Intent. Zero if the owner will never look.
};

/// The memory needs no setting up, so a rank may send to one that has not started yet.
class ShmTransport : Pinned {
public:
    /// That of a side worker has inboxes of its own, and the doorbells and the arena of the `main` one.
    ShmTransport(Platform& platform, const Job& job, const ShmTransport* main = nullptr, int side = 0);

    /// To a rank on this node.
    [[nodiscard]] std::unique_ptr<Link> connect(Rank rank);

    /// To `peer`, of another job, whose memory is `file`. Fails if `place` is not in it.
    [[nodiscard]] std::unique_ptr<Link> visit(PeerId peer, int file, const InboxPlace& place);
    [[nodiscard]] InboxPlace own_place(PeerId guest);

    /// Where in the job's memory this rank's doorbell is.
    [[nodiscard]] Count doorbell_offset() const;

    /// For the child of a fork: puts private memory, in its first state, in the place of the job's.
    void leave_to_parent();

    /// Calls deliver(arrival) for one frame, if there is one.
    [[gnu::always_inline]] bool poll(auto deliver) {
        if (!reader_.has_frame()) {
            if (!bounce_buffers_.preferred) reader_.watch_for_payload();
            return false;
        }
        if (const std::uint64_t blocked_senders = reader_.read(deliver)) wake(blocked_senders);
        return true;
    }

    /// As InboxReader::borrow. The payload stays where it is until give_back().
    std::optional<BounceBuffers::Parcel> borrow() { return reader_.borrow(); }
    void give_back(BounceBuffers::Parcel parcel) { bounce_buffers_.take(parcel); }

    [[nodiscard]] bool has_frame() const { return reader_.has_frame(); }
    void prefetch_coming_frame() const { reader_.prefetch_coming_frame(); }

    /// If so, its sender may have looked at the doorbell too early to ring it.
    [[nodiscard]] bool frame_on_its_way() const { return reader_.frame_on_its_way(); }

    /// As InboxReader::mend.
    bool mend_inbox(const std::function<bool(PeerId)>& is_dead);

    /// Of a rank of the job on this node.
    [[nodiscard]] int local_rank(Rank rank) const {
        return local_size_ == size_ ? rank : ranks_here_.index_of(rank).value_or(-1);
    }

    [[nodiscard]] Doorbell& doorbell(Rank rank) const { return main_.control_block(rank).inbox.doorbell; }
    void ring(Rank rank) const { doorbell(rank).ring(platform_); }

    /// What this rank shows to those that read its memory.
    [[nodiscard]] Cma::Notice& cma_notice() const { return control_block(rank_).cma; }

    Arena& arena() { return arena_; }

    /// For shared memory other than inboxes. What it learns of the cores holds for all of it.
    CopyPolicy copy_policy;

private:
    class Visit;

    /// The small shared state of a rank. These lie together, so that reaching every peer touches few pages.
    struct ControlBlock {
        Inbox::Control inbox;
        alignas(contention_distance) Cma::Notice cma;
        alignas(contention_distance) Inbox::Intent intent;
    };

    static Count ring_bytes(std::uint32_t slot_count) { return slot_count * cache_line + Inbox::data_bytes; }
    static Inbox inbox_at(ControlBlock& block, std::byte* ring, std::uint32_t slot_count);
    [[nodiscard]] ControlBlock& control_block(Rank rank) const { return control_blocks_[local_rank(rank)]; }
    [[nodiscard]] Count own_control_block() const;
    [[nodiscard]] Count side_bytes() const;
    std::byte* map_next(Count size);
    [[nodiscard]] Inbox inbox(Rank rank) const;
    void wake(std::uint64_t blocked_senders) const;

    const ShmTransport& main_;
    Platform& platform_;
    Rank rank_;
    int size_;
    bool fault_tolerant_;
    RangeList ranks_here_;
    int local_size_;
    std::uint32_t slot_count_;
    std::vector<std::span<std::byte>> parts_;
    Count mapped_;  ///< Where in the job's memory the next part begins.
    ControlBlock* control_blocks_;
    Count rings_offset_;
    std::byte* rings_;
    Count arena_offset_;
    Arena arena_;
    BounceBuffers bounce_buffers_;
    InboxReader reader_;
    std::vector<Visit*> visits_;
    std::map<PeerId, Arena::Offset> guests_intents_;  ///< In our memory, because a guest may write before we map its.
    std::uint64_t cma_cookie_;
};

}  // namespace chorus
