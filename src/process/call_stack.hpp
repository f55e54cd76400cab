// Taking the calling thread's stack. Only the program's own frames are kept: not those of the MPI libraries, of the
// C library's start-up or of Python's interpreter, in whose place come the script's.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "process/code_place.hpp"

namespace chorus {

/// It takes some microseconds.
CallStack stack_of_caller();

/// The two steps of that, for those who keep stacks or must not allocate. A signal handler may take both.
class ReturnAddresses {
public:
    static constexpr std::size_t most = 128;

    struct Return {
        const void* address;
        const void* const* slot;  ///< Where the stack holds it; null if that is not known.
        const void* stack_pointer;
        bool interrupted;  ///< By a signal. The address is then one past the start of the instruction.
    };

    /// If a broken stack makes this fault, what it has found so far is kept.
    void unwind();

    /// Leaves out the signal handler that is running.
    void begin_at_signal();

    [[nodiscard]] std::span<const Return> all() const { return {returns_.data() + first_, count_ - first_}; }

    /// Fills in `place` and calls `visit`, for each place from the innermost on. It allocates only if the strings of
    /// `place` have room for less than PATH_MAX.
    void for_each_place(CodePlace& place, const std::function<void()>& visit) const;

    [[nodiscard]] CallStack places() const;

private:
    std::array<Return, most> returns_;
    std::size_t first_ = 0;
    std::size_t count_ = 0;
};

}  // namespace chorus
