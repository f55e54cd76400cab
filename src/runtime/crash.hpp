// What a rank says of itself when a signal is about to kill it.
#pragma once

#include <string>
#include <tuple>

#include "process/code_place.hpp"

namespace chorus {

struct Crash {
    enum class Cause : std::uint8_t { unknown, unmapped_address, protected_address, stack_overflow };

    int signal = 0;
    Cause cause = Cause::unknown;
    std::uint64_t address = 0;
    std::string call;  ///< The MPI call that the thread was in, if any.
    CallStack stack;   ///< Last, so that a signal handler can append it place by place.

    auto fields() { return std::tie(signal, cause, address, call, stack); }

    /// Lines to follow one that names the rank and the signal.
    [[nodiscard]] std::string spelled() const;
};

}  // namespace chorus
