// Waking the threads that sleep on a doorbell. mpiexec rings doorbells too, so this needs no platform or job.
#pragma once

#include "os/descriptor.hpp"
#include "platform/doorbell.hpp"

namespace chorus {

/// For whoever has taken the ring: `if (bell.take_ring()) wake_sleepers(bell)`.
void wake_sleepers(Doorbell& bell);

/// A socket that wake_sleepers() makes readable, for as long as Doorbell::socket holds its name.
struct WakeSocket {
    WakeSocket();

    /// Reads one wake-up, and says whether there was one.
    [[nodiscard]] bool take() const;

    Descriptor descriptor;
    std::uint64_t name = 0;
};

}  // namespace chorus
