// How two leaders get from a line to a bridge: each sends a greeting, and then the address that suits the other's.
#pragma once

#include "construct/intercommunicators.hpp"

namespace chorus {

struct Greeting {
    std::uint64_t version;
    ProcessId identity;
    std::uint64_t machine;
    Context context;  ///< Where the greeter receives from the bridge.

    /// This process's, with a new context.
    static Greeting fresh();

    /// This process's address, as far as the greeter needs one. Only a greeter on another machine makes it listen on
    /// IP.
    [[nodiscard]] std::string address_in_return() const;

    /// From this process, which greeted with `ours`, to the greeter.
    [[nodiscard]] Bridge bridge(const Greeting& ours, std::string_view its_address) const;
};

}  // namespace chorus
