#include "transport/ofi/fetch.hpp"

#include <algorithm>

#include "transport/ofi/loan.hpp"

namespace chorus::ofi {

bool Fetch::start_read() {
    ChannelContext& context = source_.context;
    piece_.size = std::min({unread_.size, longest_bulk_payload, context.fabric.longest_read});
    if (!through_packets_) {
        // There is no place if the destination is scattered, or if its operation has been aborted. Either can change
        // before another try, so the place is not kept for that.
        Buffer place(context.user.place_for(piece_), piece_.size);
        if (place.data() == nullptr) place = context.user.device_place_for(piece_);
        piece_.payload = place.data();
        if (piece_.payload != nullptr) place_ = context.fabric.register_memory(place, Fabric::Use::read_into);
        through_packets_ = !place_;
    }
    if (place_) {
        if (read(*place_, *this)) {
            ++source_.reads_in_place;
        } else {
            place_.reset();
        }
        return place_ != nullptr;
    }
    Packet* packet = context.packets.spare();
    if (packet == nullptr) return false;
    piece_.payload = packet->bytes.data();
    piece_.size = std::min(piece_.size, longest_whole_payload);
    if (!read(*packet->region, *packet)) return false;
    context.packets.take_spare(*this);
    return true;
}

bool Fetch::read(const Fabric::Region& region, Fabric::Transfer& transfer) {
    Fabric& fabric = source_.context.fabric;
    const Buffer room(piece_.payload, piece_.size);
    return source_.try_to([&] {
        if (!fabric.prefers_tags) return fabric.read(source_.address, unread_.remote, room, region, transfer);
        const Frame pull = pull_for(unread_.remote, piece_.size);
        if (!fabric.receive_tagged(room, tag_for(source_.own_proof, pull), transfer)) return false;
        source_.tell_soon(PacketType::pull, pull, piece_.size == unread_.size ? ending_ : Ending{});
        return true;
    });
}

void Fetch::completed(Count /*size*/, const std::string& failure) {
    place_.reset();
    --source_.reads_in_place;
    piece_read(failure);
}

void Fetch::packet_done(Packet& /*packet*/, const std::string& failure) { piece_read(failure); }

void Fetch::piece_read(const std::string& failure) {
    if (!failure.empty()) return source_.lose(failure);
    --source_.reads;
    unread_.remote.address += piece_.size;
    unread_.size -= piece_.size;
    if (unread_.size == 0 && !source_.context.fabric.prefers_tags) source_.tell(ending_.type, ending_.frame);
    source_.context.user.deliver(piece_);
    piece_.frame.first += piece_.size;
    if (unread_.size > 0) return source_.queue(*this);
    delete this;
}

}  // namespace chorus::ofi
