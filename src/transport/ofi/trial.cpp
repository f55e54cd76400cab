#include "transport/ofi/trial.hpp"

namespace chorus::ofi {

void Trial::advance() {
    std::erase_if(unsent_, [&](const Unsent& unsent) {
        try {
            return post(unsent);
        } catch (const Error& error) {
            failure = error.what();
            return true;
        }
    });
}

bool Trial::post(const Unsent& unsent) {
    Packet* packet = context_.packets.spare();
    if (packet == nullptr) return false;
    const Job& job = context_.job;
    const Buffer whole(packet->bytes.data(), unsent.type == PacketType::probe ? packet_capacity : sizeof(Header));
    std::memset(whole.data(), 0, whole.size());
    store(whole.data(), Header{{}, proof_for(job, job.rank, unsent.to), 0, 0, job.rank, unsent.type});
    if (!context_.fabric.send(unsent.address, whole, *packet->region, *packet)) return false;
    context_.packets.take_spare(*this);
    return true;
}

void Trial::packet_done(Packet& /*packet*/, const std::string& why) {
    if (!why.empty()) failure = why;
}

}  // namespace chorus::ofi
