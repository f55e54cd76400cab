#include "transport/ofi/packets.hpp"

namespace chorus::ofi {
namespace {

[[noreturn]] void fail_to_register(const Fabric& fabric) {
    fail(Err::other, "libfabric's {} cannot register memory for messages; see `ulimit -l`", fabric.label());
}

}  // namespace

std::uint64_t proof_for(const Job& job, Rank from, Rank to) {
    const std::array pair{from, to};
    return keyed_hash(job.secret, std::as_bytes(std::span(pair)));
}

std::unique_ptr<Fabric::Region> register_packets(Fabric& fabric, const Buffer& memory) {
    std::unique_ptr<Fabric::Region> region = fabric.register_memory(memory, Fabric::Use::packets);
    if (!region) fail_to_register(fabric);
    return region;
}

void Packet::completed(Count /*size*/, const std::string& failure) {
    user_->packet_done(*this, failure);
    pool_.spare_.push_back(this);
}

PacketPool::PacketPool(Fabric& fabric) : fabric_(fabric) {
    while (all_.size() < least_packets) {
        if (!grow()) fail_to_register(fabric);
    }
}

std::vector<std::unique_ptr<Packet>> PacketPool::retire() {
    for (const std::unique_ptr<Packet>& packet : all_) packet->region.reset();
    spare_.clear();
    return std::move(all_);
}

bool PacketPool::grow() {
    auto packet = std::make_unique<Packet>(*this);
    packet->region = fabric_.register_memory(bytes_of_all(packet->bytes), Fabric::Use::packets);
    if (!packet->region) return false;
    spare_.push_back(all_.emplace_back(std::move(packet)).get());
    return true;
}

}  // namespace chorus::ofi
