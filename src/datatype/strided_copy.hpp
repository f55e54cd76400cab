// Copying equal blocks between two places, each with a stride of its own, and packing a plan's bytes that way.
#pragma once

#include "base/copy.hpp"
#include "datatype/plan.hpp"

namespace chorus {

/// Calls `loop(copy)`, where copy(to, from) copies `size` bytes: for the usual sizes, with one or two moves.
[[gnu::always_inline]] inline void with_copy_of(Count size, auto loop) {
    const auto fixed = [&]<std::size_t bytes>() __attribute__((always_inline)) {
        loop([](std::byte* to, const std::byte* from) { std::memcpy(to, from, bytes); });
    };
    switch (size) {
        case 1: return fixed.template operator()<1>();
        case 2: return fixed.template operator()<2>();
        case 4: return fixed.template operator()<4>();
        case 8: return fixed.template operator()<8>();
        case 12: return fixed.template operator()<12>();
        case 16: return fixed.template operator()<16>();
        case 24: return fixed.template operator()<24>();
        case 32: return fixed.template operator()<32>();
        default: return loop([size](std::byte* to, const std::byte* from) { copy_bytes(to, from, size); });
    }
}

[[gnu::always_inline]] inline void copy_strided(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride,
                                                Count size, Count repeats) {
    with_copy_of(size, [=](auto copy) __attribute__((always_inline)) {
#pragma GCC unroll 4
        for (Count i = 0; i < repeats; ++i) copy(to + i * to_stride, from + i * from_stride);
    });
}

/// The Copier between a plan's places and packed bytes. It packs if those are writable, and else unpacks.
template <class Byte>
struct Packer {
    static constexpr bool packs = !std::is_const_v<Byte>;

    void operator()(Aint address, Count size, Count repeats, Aint stride) {
        strided(address, stride, packed, size, size, repeats);
        packed += size * repeats;
    }

    [[gnu::noinline]] void listed(Aint base, Count size, std::span<const std::int32_t> places) {
        with_copy_of(size, [=, next = packed](auto copy) mutable {
#pragma GCC unroll 4
            for (const std::int32_t place : places) {
                if constexpr (packs) {
                    copy(next, displace(nullptr, base + place));
                } else {
                    copy(displace(nullptr, base + place), next);
                }
                next += size;
            }
        });
        packed += size * std::ssize(places);
    }

    /// Takes so few structs at a time that they stay in the first-level cache from member to member.
    [[gnu::noinline]] void structs(Aint base, const Plan& members, Repetition array) {
        constexpr Count batch = 32;
        const Count each = members.packed_size();
        for (Count first = 0; first < array.times; first += batch) {
            const Count count = std::min(batch, array.times - first);
            for (const Run& run : members.runs) {
                for (Count i = 0; i < run.repeats; ++i) {
                    strided(base + first * array.stride + run.offset + i * run.stride, array.stride,
                            packed + run.packed_start + i * run.bytes, each, run.bytes, count);
                }
            }
            packed += count * each;
        }
    }

    [[gnu::always_inline]] static void strided(Aint address, Aint stride, Byte* bytes, Aint step, Count size,
                                               Count repeats) {
        if constexpr (packs) {
            copy_strided(bytes, step, displace(nullptr, address), stride, size, repeats);
        } else {
            copy_strided(displace(nullptr, address), stride, bytes, step, size, repeats);
        }
    }

    Byte* packed;
};

/// For anything that has Buffer's for_each_stretch().
void gather_stretches(const auto& place, std::byte* packed) { place.for_each_stretch(Packer<std::byte>{packed}); }

void scatter_stretches(const auto& place, const std::byte* packed) {
    place.for_each_stretch(Packer<const std::byte>{packed});
}

}  // namespace chorus
