#include "transport/shm/shm_transport.hpp"

#include <bit>

#include "base/parameters.hpp"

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

/// Hands out consecutive parts of the job's memory. Every rank asks for the same parts in the same order.
std::byte* map_next(const Job& job, Count size) {
    static Count end = JobPage::bytes_for(job.size);
    size = round_up(size, 64 * KiB);
    return map_shared(*job.memory.file, std::exchange(end, end + size), size);
}

/// The first rank to arrive decides, in case ranks were given different parameters.
std::uint32_t agree_on_slot_count(std::atomic<std::uint32_t>& agreed) {
    std::uint32_t undecided = 0;
    agreed.compare_exchange_strong(undecided, std::bit_ceil<std::uint32_t>(parameter("inbox_slots").number));
    return agreed;
}

Arena map_arena(const Job& job) {
    const Count size = 32 * MiB + job.size * (4 * MiB);
    return {map_next(job, size), size};
}

}  // namespace

ShmTransport::ShmTransport(const Job& job)
    : rank_(job.rank),
      size_(job.size),
      stations_(reinterpret_cast<Station*>(map_next(job, size_ * Count{sizeof(Station)}))),
      slot_count_(agree_on_slot_count(job.memory.page->inbox_slots)),
      rings_(map_next(job, size_ * ring_bytes())),
      arena_(map_arena(job)),
      reader_(inbox(rank_)) {
    KernelCopy::publish(stations_[rank_].card, mix(job.id, rank_), job.memory.page->launcher);
}

Inbox ShmTransport::inbox(Rank rank) const {
    std::byte* data = rings_ + rank * ring_bytes();
    return {&stations_[rank].inbox, reinterpret_cast<Inbox::Slot*>(data + Inbox::data_bytes), data, slot_count_};
}

std::unique_ptr<Link> ShmTransport::connect(Rank rank) const {
    return std::make_unique<ShmLink>(InboxWriter(inbox(rank), rank_), stations_[rank_].card, stations_[rank].card);
}

void ShmTransport::wake(std::uint64_t blocked_senders) const {
    for (; blocked_senders != 0; blocked_senders &= blocked_senders - 1) {
        for (Rank rank = std::countr_zero(blocked_senders); rank < size_; rank += 64) doorbell(rank).ring();
    }
}

}  // namespace chorus
