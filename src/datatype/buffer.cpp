#include "datatype/buffer.hpp"

#include <array>

namespace chorus {
namespace {

/// With the size known, each copy is a single move.
template <std::size_t size>
void copy_fixed(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride, Count repeats) {
#pragma GCC unroll 4
    for (Count i = 0; i < repeats; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, size);
}

[[gnu::always_inline]] inline void copy_strided(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride,
                                                Count size, Count repeats) {
    switch (size) {
        case 1: return copy_fixed<1>(to, to_stride, from, from_stride, repeats);
        case 2: return copy_fixed<2>(to, to_stride, from, from_stride, repeats);
        case 4: return copy_fixed<4>(to, to_stride, from, from_stride, repeats);
        case 8: return copy_fixed<8>(to, to_stride, from, from_stride, repeats);
        case 16: return copy_fixed<16>(to, to_stride, from, from_stride, repeats);
        default:
            for (Count i = 0; i < repeats; ++i) copy_bytes(to + i * to_stride, from + i * from_stride, size);
    }
}

}  // namespace

void Buffer::gather(std::byte* packed) const {
    for_each_stretch([&](Aint address, Count size, Count repeats, Aint stride) {
        copy_strided(packed, size, displace(nullptr, address), stride, size, repeats);
        packed += size * repeats;
    });
}

void Buffer::scatter(const std::byte* packed) const {
    for_each_stretch([&](Aint address, Count size, Count repeats, Aint stride) {
        copy_strided(displace(nullptr, address), stride, packed, size, size, repeats);
        packed += size * repeats;
    });
}

void copy_piecewise(Buffer from, Buffer to) {
    from = from.first(to.size());
    to = to.first(from.size());
    if (from == to) return;
    if (to.contiguous()) return from.pack(to.data());
    if (from.contiguous()) return to.unpack(from.data());
    constexpr Count step = 8 * KiB;  // Stays in the first-level cache between the two halves of the copy.
    std::array<std::byte, step> staging;
    for (Count offset = 0; offset < from.size(); offset += step) {
        from.slice(offset, step).pack(staging.data());
        to.slice(offset, step).unpack(staging.data());
    }
}

}  // namespace chorus
