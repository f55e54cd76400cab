// The portable "external32" representation: big-endian, IEEE, with sizes that the standard fixes.
#pragma once

#include <limits>

#include "datatype/datatype.hpp"

namespace chorus {

/// Both move `count` elements, which take count * type.external32_size() bytes at `external`. Unpacking stops once
/// it has stored `most_bytes`.
void to_external32(const void* base, Count count, const Datatype& type, std::byte* external);
void from_external32(const std::byte* external, void* base, Count count, const Datatype& type,
                     Count most_bytes = std::numeric_limits<Count>::max());

}  // namespace chorus
