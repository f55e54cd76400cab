#include "rma/regions.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "datatype/device_memory.hpp"
#include "datatype/strided_copy.hpp"

namespace chorus::rma {
namespace {

/// Calls visit(buffer, offset) for each stretch, with the type of its memory, and where it is in the packed data.
void for_each_buffer(const Stretches& stretches, auto visit) {
    Count offset = 0;
    stretches.for_each_stretch([&](Aint address, Count size, Count repeats, Aint stride) {
        const Run run{address, repeats, stride, size};
        const Buffer place(run);
        visit(place.in(memory_type_of(place, true)), std::exchange(offset, offset + place.size()));
    });
}

}  // namespace

Stretches::Stretches(std::span<const std::byte> list, Count size, Aint base, bool may_be_on_device)
    : list_(list), size_(size), base_(base), may_be_on_device_(may_be_on_device) {
    for_each_stretch([&](Aint /*address*/, Count length, Count repeats, Aint /*stride*/) {
        size = size < 0 || length <= 0 || repeats <= 0 ? -1 : size - checked_product(length, repeats);
    });
    if (size != 0) fail(Err::other, "a frame lists places in a window that do not hold its {} bytes", size_);
}

void Stretches::pack(std::byte* packed) const {
    if (!may_be_on_device_) return gather_stretches(*this, packed);
    for_each_buffer(*this, [&](const Buffer& place, Count offset) { place.pack(packed + offset); });
}

void Stretches::unpack(const std::byte* packed) const {
    if (!may_be_on_device_) return scatter_stretches(*this, packed);
    for_each_buffer(*this, [&](const Buffer& place, Count offset) { place.unpack(packed + offset); });
}

void Regions::add(Aint address, Count size) {
    sizes_[static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size)))].emplace(address, size);
}

bool Regions::remove(Aint address) {
    for (auto alike = sizes_.begin(); alike != sizes_.end(); ++alike) {
        auto& regions = alike->second;
        const auto found = regions.lower_bound(address);
        if (found == regions.end() || found->first != address) continue;
        regions.erase(found);
        if (regions.empty()) sizes_.erase(alike);
        return true;
    }
    return false;
}

bool Regions::cover_stretch(const Stretch& stretch) const {
    const Aint span = (stretch.repeats - 1) * stretch.stride;
    if (cover_range(stretch.address + std::min<Aint>(span, 0), std::abs(span) + stretch.size)) return true;
    for (Count i = 0; i < stretch.repeats; ++i) {
        if (!cover_range(stretch.address + i * stretch.stride, stretch.size)) return false;
    }
    return true;
}

bool Regions::cover_range(Aint address, Count size) const {
    while (size > 0) {
        const Count reach = reach_from(address);
        if (reach == 0) return false;
        address += reach;
        size -= reach;
    }
    return true;
}

Count Regions::reach_from(Aint address) const {
    for (const auto& [bits, regions] : sizes_) {
        for (auto region = regions.upper_bound(address); region != regions.begin();) {
            const auto [start, size] = *--region;
            if (address - start < size) return size - (address - start);
            if ((address - start) >> bits != 0) break;
        }
    }
    return 0;
}

}  // namespace chorus::rma
