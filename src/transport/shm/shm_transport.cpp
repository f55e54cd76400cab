#include "transport/shm/shm_transport.hpp"

#include <sys/stat.h>

#include <bit>

#include "base/parameters.hpp"
#include "boot/mapping.hpp"

namespace chorus {
namespace {

class ShmLink final : public Link {
public:
    ShmLink(InboxWriter writer, KernelCopy::Card& own, KernelCopy::Card& peer)
        : writer_(writer), kernel_copy_(own, peer) {}
    bool try_send(const Frame& frame, const Buffer& payload) override { return writer_.try_write(frame, payload); }
    DirectAccess* direct_access() override { return kernel_copy_.works() ? &kernel_copy_ : nullptr; }

private:
    InboxWriter writer_;
    KernelCopy kernel_copy_;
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

std::vector<int> seats_in(const Job& job) {
    std::vector<int> seats;
    seats.reserve(job.machines.size());
    int taken = 0;
    for (const std::uint64_t machine : job.machines) seats.push_back(machine == job.machines[job.rank] ? taken++ : -1);
    return seats;
}

Count arena_bytes(int ranks) { return 32 * MiB + ranks * (4 * MiB); }

}  // namespace

/// The link to a process of another job, which maps that process's inbox for as long as it lasts.
class ShmTransport::Visit final : public Link {
public:
    Visit(ShmTransport& transport, PeerId peer, int file, const InboxPlace& place)
        : peer(peer),
          transport_(transport),
          station_(map_offered(file, place.station, sizeof(Station))),
          ring_(map_offered(file, place.ring, ring_bytes(place.slot_count))),
          link_(InboxWriter(inbox_at(station(), ring_.data(), place.slot_count), place.guest, no_parcels_),
                transport.station(transport.rank_).card, station().card) {
        transport.visits_.push_back(this);
        ring();  // It may have filled our inbox before we could wake it.
    }
    ~Visit() override { std::erase(transport_.visits_, this); }

    bool try_send(const Frame& frame, const Buffer& payload) override { return link_.try_send(frame, payload); }
    DirectAccess* direct_access() override { return link_.direct_access(); }
    void ring() const { station().inbox.doorbell.ring(); }

    const PeerId peer;

private:
    [[nodiscard]] Station& station() const { return *reinterpret_cast<Station*>(station_.data()); }

    ShmTransport& transport_;
    Mapping station_;
    Mapping ring_;
    Parcels no_parcels_;  ///< It has not mapped ours.
    ShmLink link_;
};

ShmTransport::ShmTransport(const Job& job)
    : rank_(job.rank),
      size_(job.size),
      seats_(seats_in(job)),
      seated_(job.memory.page->size),
      mapped_(JobPage::bytes_for(seated_)),
      stations_(reinterpret_cast<Station*>(map_next(job, seated_ * Count{sizeof(Station)}))),
      slot_count_(agree_on_slot_count(job.memory.page->inbox_slots)),
      rings_offset_(mapped_),
      rings_(map_next(job, seated_ * ring_bytes(slot_count_))),
      arena_(map_next(job, arena_bytes(seated_)), arena_bytes(seated_)),
      parcels_(map_next(job, Parcels::bytes_for(seated_)), seat(rank_)),
      reader_(inbox(rank_), parcels_) {
    KernelCopy::publish(station(rank_).card, mix(job.id, rank_), job.memory.page->launcher);
}

/// Hands out consecutive parts of the job's memory. Every rank asks for the same parts in the same order.
std::byte* ShmTransport::map_next(const Job& job, Count size) {
    size = round_up(size, Mapping::granule);
    return parts_.emplace_back(map_shared(*job.memory.file, std::exchange(mapped_, mapped_ + size), size), size).data();
}

void ShmTransport::leave_to_parent() {
    constexpr int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    for (const std::span<std::byte> part : parts_) {
        // If the system refuses, a child that goes on to use MPI crashes, which is better than harming its parent.
        if (mmap(part.data(), part.size(), PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
            mprotect(part.data(), part.size(), PROT_NONE);
    }
    std::construct_at(&reader_, inbox(rank_), parcels_);
    visits_.clear();
}

Inbox ShmTransport::inbox_at(Station& station, std::byte* ring, std::uint32_t slot_count) {
    return {&station.inbox, reinterpret_cast<Inbox::Slot*>(ring + Inbox::data_bytes), ring, slot_count};
}

Inbox ShmTransport::inbox(Rank rank) const {
    return inbox_at(station(rank), rings_ + seat(rank) * ring_bytes(slot_count_), slot_count_);
}

std::unique_ptr<Link> ShmTransport::connect(Rank rank) {
    return std::make_unique<ShmLink>(InboxWriter(inbox(rank), rank_, parcels_), station(rank_).card,
                                     station(rank).card);
}

std::unique_ptr<Link> ShmTransport::visit(PeerId peer, int file, const InboxPlace& place) {
    if (!std::has_single_bit(place.slot_count)) fail(Err::other, "the inbox that it offers is malformed");
    return std::make_unique<Visit>(*this, peer, file, place);
}

InboxPlace ShmTransport::own_place(PeerId guest) const {
    return {JobPage::bytes_for(seated_) + seat(rank_) * Count{sizeof(Station)},
            rings_offset_ + seat(rank_) * ring_bytes(slot_count_), slot_count_, guest};
}

void ShmTransport::wake(std::uint64_t blocked_senders) const {
    for (const Visit* visit : visits_) {
        if ((blocked_senders >> visit->peer % 64 & 1) != 0) visit->ring();
    }
    for (; blocked_senders != 0; blocked_senders &= blocked_senders - 1) {
        for (Rank rank = std::countr_zero(blocked_senders); rank < size_; rank += 64) {
            if (seat(rank) >= 0) doorbell(rank).ring();
        }
    }
}

}  // namespace chorus
