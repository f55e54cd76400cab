#include "recovery/revocation.hpp"

namespace chorus::recovery {
namespace {

/// Each has the communicator's lineage.
enum class RevocationFrame : std::uint8_t {
    shortcut = first_frame_of(ServiceId::revocation),
    ring,
    not_held,  ///< An answer to `ring`.
};

}  // namespace

void Revocations::revoke(const Comm& comm) {
    worker_.failures.note_revocation(comm.lineage);
    if (!rings_.contains(comm.lineage)) spread(comm);
    worker_.failures.review();
}

void Revocations::spread(const Comm& comm) {
    const Ref<Group> everyone = comm.everyone();
    const Rank own = everyone->own_rank;
    tell_next(comm.lineage, rings_[comm.lineage] = {everyone->members, own, own});
    for (Count distance = 2; distance < everyone->size(); distance *= 2) {
        worker_.endpoints[(*everyone)[static_cast<Rank>((own + distance) % everyone->size())]].send(
            frame(RevocationFrame::shortcut, 0, static_cast<Count>(comm.lineage)));
    }
}

void Revocations::tell_next(std::uint64_t lineage, Ring& ring) {
    do {
        ring.told = (ring.told + 1) % ring.members.size();
    } while (worker_.failures.is_dead(ring.members[ring.told]));
    if (ring.told == ring.own) return;
    worker_.endpoints[ring.members[ring.told]].send(frame(RevocationFrame::ring, 0, static_cast<Count>(lineage)));
}

void Revocations::deliver(const Arrival& arrival) {
    const auto kind = static_cast<RevocationFrame>(arrival.frame.kind);
    const std::uint64_t lineage = arrival.frame.first;
    const auto known = rings_.find(lineage);
    if (kind == RevocationFrame::not_held) {
        if (known == rings_.end()) refuse_frame(arrival);
        return tell_next(lineage, known->second);
    }
    if (known != rings_.end()) return;
    worker_.failures.note_revocation(lineage);
    for (const Health& health : worker_.failures.communicators()) {
        if (health.lineage == lineage) return spread(static_cast<const Comm&>(health));
    }
    if (kind == RevocationFrame::ring)
        worker_.endpoints[arrival.from].send(frame(RevocationFrame::not_held, 0, static_cast<Count>(lineage)));
}

void Revocations::review_failures() {
    for (auto& [lineage, ring] : rings_) {
        if (worker_.failures.is_dead(ring.members[ring.told])) tell_next(lineage, ring);
    }
}

}  // namespace chorus::recovery
