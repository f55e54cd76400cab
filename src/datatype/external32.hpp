// The portable "external32" representation: big-endian, IEEE, with sizes that the standard fixes.
#pragma once

#include <limits>

#include "datatype/reduction.hpp"

namespace chorus {

/// `external` is one stretch, with the type's external32_size() for each element. Unpacking stops once it has stored
/// `most_bytes`.
void to_external32(const Array& memory, const Buffer& external);
void from_external32(const Buffer& external, const Array& memory, Count most_bytes = std::numeric_limits<Count>::max());

}  // namespace chorus
