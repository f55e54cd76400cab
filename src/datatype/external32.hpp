// The portable "external32" representation: big-endian, IEEE, with sizes that the standard fixes.
#pragma once

#include "datatype/datatype.hpp"

namespace chorus {

Count external32_size(const Datatype& type);

/// Both move `count` elements, which take count * external32_size(type) bytes at `external`.
void to_external32(const void* base, Count count, const Datatype& type, std::byte* external);
void from_external32(const std::byte* external, void* base, Count count, const Datatype& type);

}  // namespace chorus
