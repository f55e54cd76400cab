// The loops behind the predefined reduction operations.
#pragma once

#include "datatype/datatype.hpp"

namespace chorus {

/// result[i] = left[i] op right[i]. `result` may be the very same array as either operand. No alignment is needed.
using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* result, Count count,
                        const Datatype& type);

/// Every instruction set gives the same bits.
enum class InstructionSet : std::uint8_t { baseline, widest_available };

/// Null if the standard does not define `op` on `type`.
Kernel find_kernel(OpKind op, const Datatype& type, InstructionSet instructions = InstructionSet::widest_available);

}  // namespace chorus
