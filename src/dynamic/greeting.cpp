#include "dynamic/greeting.hpp"

namespace chorus {

Greeting Greeting::fresh() {
    const ProcessId self = process.job->identity();
    const Context context = mix(fingerprint_of(self), process.worker->next_serial()) << channel_bits |
                            static_cast<Context>(Channel::leaders);
    return {protocol_version, self, process.worker->peers.own_machine(), context};
}

std::string Greeting::address_in_return() const {
    if (identity.job == process.job->id) return {};
    return process.worker->peers.own_address(machine == process.worker->peers.own_machine() ? Reach::this_machine
                                                                                            : Reach::any_machine);
}

Bridge Greeting::bridge(const Greeting& ours, std::string_view its_address) const {
    const PeerId greeter = identity.job == process.job->id ? process.worker->peers.peer_with(identity)
                                                           : process.worker->peers.insert(its_address);
    return {greeter, {context, 0, 0}, {ours.context, 0, 0}};
}

}  // namespace chorus
