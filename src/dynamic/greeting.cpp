#include "dynamic/greeting.hpp"

namespace chorus {

Greeting Greeting::fresh() {
    static std::uint64_t greetings = 0;
    const ProcessId self = identity_of(job().rank);
    const Context context = mix(fingerprint_of(self), ++greetings) << 4 | static_cast<Context>(Channel::leaders);
    return {protocol_version, self, machine_of(job().rank), context};
}

std::string Greeting::card_in_return() const {
    if (identity.job == job().id) return {};
    return own_card(machine == machine_of(job().rank) ? Reach::this_machine : Reach::any_machine);
}

Bridge Greeting::bridge(const Greeting& ours, std::string_view its_card) const {
    const PeerId greeter = identity.job == job().id ? peer_with(identity) : peer_from_card(its_card);
    return {greeter, {context, 0, 0}, {ours.context, 0, 0}};
}

}  // namespace chorus
