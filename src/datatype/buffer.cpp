#include "datatype/buffer.hpp"

#include <array>

#include "datatype/device_staging.hpp"
#include "datatype/strided_copy.hpp"

namespace chorus {

void Buffer::gather(Buffer from, std::byte* packed) {
    from.on_device() ? copy_with_device(from, {packed, from.size()}) : gather_stretches(from, packed);
}

void Buffer::scatter(Buffer to, const std::byte* packed) {
    to.on_device() ? copy_with_device({packed, to.size()}, to) : scatter_stretches(to, packed);
}

void copy_piecewise(Buffer from, Buffer to) {
    from = from.first(to.size());
    to = to.first(from.size());
    if (from == to) return;
    if (from.on_device() || to.on_device()) return copy_with_device(from, to);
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
