#include "machine/network.hpp"

#include "base/raw_bytes.hpp"
#include "machine/heap.hpp"
#include "machine/simulation.hpp"

namespace chorus::simulation {

SimulatedNetwork::~SimulatedNetwork() {
    while (!arrived_.empty()) delete &arrived_.pop();
}

void SimulatedNetwork::refuse(const char* what) { fail(Err::other, "the simulator has no {}", what); }

/// Nothing calls these, but they make the address as long as a real one, and as unlike its neighbours'.
void SimulatedNetwork::open_for_job(Address& own, bool /*several_nodes*/) {
    const std::uint64_t ports = fingerprint_of(own.identity);
    own.port = static_cast<std::uint16_t>(ports);
    own.addresses.resize(2);
    own.fabric = "verbs;ofi_rxm";
    own.fabric_address = raw_bytes(std::array{own.node, ports >> 48});
}

void SimulatedNetwork::accept(std::unique_ptr<Packet> packet) {
    arrived_.push(*packet.release());
    if (watcher_ != nullptr) watcher_->wake(0);
}

std::unique_ptr<Link> SimulatedNetwork::connect(PeerId id, ProcessId /*identity*/) {
    const Uncharged uncharged;
    return std::make_unique<Wire>(rank_, rank_.simulation.rank(id), nullptr);
}

bool SimulatedNetwork::close() { return rank_.packets_on_network == 0; }

bool SimulatedNetwork::poll(bool /*busy*/) {
    if (arrived_.empty()) return false;
    const std::unique_ptr<Packet> packet(&arrived_.pop());
    Arrival arrival{packet->frame, packet->from, packet->payload.data(), packet->payload.size()};
    if (std::byte* place = packet->bulk ? user_.place_for(arrival) : nullptr) {
        packet->payload.pack(place);
        arrival.payload = place;
    }
    user_.deliver(arrival);
    return true;
}

void SimulatedNetwork::sleep(Doorbell& bell, Doorbell::Armed armed, Nanoseconds limit) {
    if (!arrived_.empty()) return;
    if (watcher_ != nullptr) rank_.simulation.fail(text("two threads of rank {} sleep on the network", rank_.job.rank));
    watcher_ = rank_.simulation.scheduler.running;
    rank_.sleep(bell, armed, limit < unlimited ? limit : 0);
    watcher_ = nullptr;
}

}  // namespace chorus::simulation
