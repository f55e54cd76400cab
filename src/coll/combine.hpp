// The allreduce that the library itself needs, over a few numbers.
#pragma once

#include "comm/comm.hpp"
#include "datatype/reduction.hpp"

namespace chorus {

/// Collective. Replaces each number by what `kind` makes of its values on all ranks.
void combine_numbers(Comm& comm, OpKind kind, std::span<Count> numbers);

inline Count combine_number(Comm& comm, OpKind kind, Count number) {
    combine_numbers(comm, kind, {&number, 1});
    return number;
}

}  // namespace chorus
