#include "transport/shm/shm_transport.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <bit>

#include "process/parameters.hpp"
#include "runtime/mapping.hpp"

namespace chorus {
namespace {

class ShmLink final : public Link {
public:
    ShmLink(Platform& platform, InboxWriter writer, Cma::Notice& own, Cma::Notice& peer)
        : writer_(writer), cma_(platform, own, peer) {}
    bool try_send(const Frame& frame, const Buffer& payload) override { return writer_.try_write(frame, payload); }
    bool has_room(Count size, Count piece) override { return writer_.has_room(size, piece); }
    DirectAccess* direct_access() override { return cma_.works() ? &cma_ : nullptr; }

private:
    InboxWriter writer_;
    Cma cma_;
};

/// A part of another job's memory.
Mapping map_offered(int file, Count offset, Count size) {
    struct stat status{};
    if (fstat(file, &status) != 0 || offset < 0 || offset % cache_line != 0 || offset > status.st_size - size)
        fail(Err::other, "the memory that it offers holds no inbox");
    return {file, offset, size};
}

/// The first rank to arrive decides, in case ranks were given different parameters.
std::uint32_t agree_on_slot_count(std::atomic<std::uint32_t>& agreed) {
    std::uint32_t undecided = 0;
    agreed.compare_exchange_strong(undecided, std::bit_ceil<std::uint32_t>(parameter("inbox_slots").number));
    return agreed;
}

RangeList ranks_on_node(const Job& job) {
    if (job.nodes.empty()) return {0, job.size};
    RangeList ranks;
    for (Rank rank = job.nodes[job.rank]; ranks.size() < job.memory.page->size; ++rank) {
        if (job.nodes[rank] == job.nodes[job.rank]) ranks.push_back(rank);
    }
    return ranks;
}

Count arena_bytes(int ranks) { return 32 * MiB + ranks * (4 * MiB); }

}  // namespace

/// The link to a process of another job, which maps that process's inbox for as long as it lasts.
class ShmTransport::Visit final : public Link {
public:
    Visit(ShmTransport& transport, PeerId peer, int file, const InboxPlace& place)
        : peer(peer),
          transport_(transport),
          control_block_(map_offered(file, place.control_block, sizeof(ControlBlock))),
          ring_(map_offered(file, place.ring, ring_bytes(place.slot_count))),
          intent_(place.intent != 0 ? new Mapping(map_offered(file, place.intent, cache_line)) : nullptr),
          link_(transport.platform_,
                InboxWriter(transport.platform_, inbox_at(control_block(), ring_.data(), place.slot_count), place.guest,
                            no_bounce_buffers_,
                            intent_ ? *reinterpret_cast<Inbox::Intent*>(intent_->data()) : unseen_intent_),
                transport.control_block(transport.rank_).cma, control_block().cma) {
        transport.visits_.push_back(this);
        ring();  // It may have filled our inbox before we could wake it.
    }
    ~Visit() override { std::erase(transport_.visits_, this); }

    bool try_send(const Frame& frame, const Buffer& payload) override { return link_.try_send(frame, payload); }
    bool has_room(Count size, Count piece) override { return link_.has_room(size, piece); }
    DirectAccess* direct_access() override { return link_.direct_access(); }
    void ring() const { control_block().inbox.doorbell.ring(transport_.platform_); }

    const PeerId peer;

private:
    [[nodiscard]] ControlBlock& control_block() const {
        return *reinterpret_cast<ControlBlock*>(control_block_.data());
    }

    ShmTransport& transport_;
    Mapping control_block_;
    Mapping ring_;
    std::unique_ptr<Mapping> intent_;
    Inbox::Intent unseen_intent_;
    BounceBuffers no_bounce_buffers_;  ///< It has not mapped ours.
    ShmLink link_;
};

ShmTransport::ShmTransport(Platform& platform, const Job& job, const ShmTransport* main, int side)
    : main_(main != nullptr ? *main : *this),
      platform_(platform),
      rank_(job.rank),
      size_(job.size),
      fault_tolerant_(job.fault_tolerant),
      ranks_here_(ranks_on_node(job)),
      local_size_(job.memory.page->size),
      slot_count_(agree_on_slot_count(job.memory.page->inbox_slots)),
      mapped_(main != nullptr ? main->mapped_ + (side - 1) * side_bytes() : JobPage::bytes_for(local_size_)),
      control_blocks_(reinterpret_cast<ControlBlock*>(map_next(local_size_ * Count{sizeof(ControlBlock)}))),
      rings_offset_(mapped_),
      rings_(map_next(local_size_ * ring_bytes(slot_count_))),
      arena_offset_(mapped_),
      arena_(main != nullptr ? main->arena_ : Arena(map_next(arena_bytes(local_size_)), arena_bytes(local_size_))),
      bounce_buffers_(map_next(BounceBuffers::bytes_for(local_size_)), local_rank(rank_), local_size_,
                      job.oversubscribed),
      reader_(inbox(rank_), bounce_buffers_),
      cma_cookie_(mix(job.id, rank_) | 1) {
    Cma::publish(platform, cma_notice(), cma_cookie_);
    Count unset = 0;
    job.memory.page->allocated_bytes.compare_exchange_strong(unset, mapped_ + most_sides * side_bytes());
}

/// Of the parts of a side's transport, each of which is rounded up.
Count ShmTransport::side_bytes() const {
    const Count unrounded =
        local_size_ * (Count{sizeof(ControlBlock)} + ring_bytes(slot_count_)) + BounceBuffers::bytes_for(local_size_);
    return round_up(unrounded, Mapping::granule) + 2 * Mapping::granule;
}

/// Hands out consecutive parts of the job's memory. Every rank asks for the same parts in the same order.
std::byte* ShmTransport::map_next(Count size) {
    size = round_up(size, Mapping::granule);
    return parts_.emplace_back(platform_.map_node_memory(std::exchange(mapped_, mapped_ + size), size), size).data();
}

void ShmTransport::leave_to_parent() {
    constexpr int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    for (const std::span<std::byte> part : parts_) {
        // If the system refuses, a child that goes on to use MPI crashes, which is better than harming its parent.
        if (mmap(part.data(), part.size(), PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
            mprotect(part.data(), part.size(), PROT_NONE);
    }
    std::construct_at(&reader_, inbox(rank_), bounce_buffers_);
    visits_.clear();
}

Inbox ShmTransport::inbox_at(ControlBlock& block, std::byte* ring, std::uint32_t slot_count) {
    return {&block.inbox, reinterpret_cast<Inbox::Slot*>(ring + Inbox::data_bytes), ring, slot_count,
            &block.inbox.doorbell};
}

Inbox ShmTransport::inbox(Rank rank) const {
    Inbox found = inbox_at(control_block(rank), rings_ + local_rank(rank) * ring_bytes(slot_count_), slot_count_);
    found.doorbell = &doorbell(rank);
    found.number = 1 + rank;
    return found;
}

std::unique_ptr<Link> ShmTransport::connect(Rank rank) {
    ControlBlock& own = control_block(rank_);
    return std::make_unique<ShmLink>(platform_, InboxWriter(platform_, inbox(rank), rank_, bounce_buffers_, own.intent),
                                     own.cma, control_block(rank).cma);
}

std::unique_ptr<Link> ShmTransport::visit(PeerId peer, int file, const InboxPlace& place) {
    if (!std::has_single_bit(place.slot_count)) fail(Err::other, "the inbox that it offers is malformed");
    return std::make_unique<Visit>(*this, peer, file, place);
}

Count ShmTransport::own_control_block() const {
    return JobPage::bytes_for(local_size_) + local_rank(rank_) * Count{sizeof(ControlBlock)};
}

InboxPlace ShmTransport::own_place(PeerId guest) {
    InboxPlace place{own_control_block(), rings_offset_ + local_rank(rank_) * ring_bytes(slot_count_), slot_count_,
                     guest, 0};
    if (!fault_tolerant_ || guest < size_) return place;
    Arena::Offset& intent = guests_intents_[guest];
    if (intent == 0) intent = arena_.allocate(cache_line);
    if (intent == 0) fail(Err::no_mem, "the job's shared memory has no room for another job's process");
    place.intent = arena_offset_ + static_cast<Count>(intent);
    return place;
}

Count ShmTransport::doorbell_offset() const { return own_control_block() + Count{offsetof(Inbox::Control, doorbell)}; }

bool ShmTransport::mend_inbox(const std::function<bool(PeerId)>& is_dead) {
    return reader_.mend(rank_, [&](std::uint64_t intent) {
        // A guest has a word for each inbox, and does not know its number.
        const std::uint64_t of_guest = Inbox::intent_for(Inbox{}.number, static_cast<std::uint32_t>(intent));
        for (const auto& [guest, block] : guests_intents_) {
            if (*reinterpret_cast<Inbox::Intent*>(arena_.address(block)) == of_guest && !is_dead(guest)) return true;
        }
        return std::ranges::any_of(ranks_here_,
                                   [&](Rank rank) { return control_block(rank).intent == intent && !is_dead(rank); });
    });
}

void ShmTransport::wake(std::uint64_t blocked_senders) const {
    for (const Visit* visit : visits_) {
        if ((blocked_senders >> visit->peer % 64 & 1) != 0) visit->ring();
    }
    for (const Rank rank : ranks_here_) {
        if ((blocked_senders >> rank % 64 & 1) != 0) ring(rank);
    }
}

}  // namespace chorus
