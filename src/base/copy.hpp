// Copying bytes, for data that is on its way between cores.
#pragma once

#include <array>

#include "base/basics.hpp"

namespace chorus {

/// The kernel copies with x86's string instruction. On AMD Zen 3 that is twenty times slower when the target lies 1 to
/// 31 bytes past the source, modulo a page: as malloc's large blocks do, seen from an aligned ring.
inline bool slow_as_one_copy(Aint to, Aint from) { return ((to - from - 1) & 4095) < 31; }

void copy_many_bytes(std::byte* to, const std::byte* from, Count size);

/// For up to 32 bytes. Two words, which may overlap, cover any size between one word and two.
[[gnu::always_inline]] inline void copy_few_bytes(std::byte* to, const std::byte* from, Count size) {
    const auto copy_ends = [&]<class Word>(Word /*kind*/) __attribute__((always_inline)) {
        store(to, load<Word>(from));
        store(to + size - sizeof(Word), load<Word>(from + size - sizeof(Word)));
    };
    if (size >= 8) {
        size <= 16 ? copy_ends(std::uint64_t{}) : copy_ends(std::array<std::uint64_t, 2>{});
    } else if (size >= 2) {
        size >= 4 ? copy_ends(std::uint32_t{}) : copy_ends(std::uint16_t{});
    } else if (size == 1) {
        *to = *from;
    }
}

/// memcpy that allows null pointers when there is nothing to copy, and makes no call for a few words.
inline void copy_bytes(std::byte* to, const std::byte* from, Count size) {
    if (size >= 8 && size <= 16) {
        copy_few_bytes(to, from, size);
    } else if (size > 0) {
        copy_many_bytes(to, from, size);
    }
}

/// Writes straight to main memory, where the processor has a way. Other cores see the bytes before any later store.
void copy_non_temporal(std::byte* to, const std::byte* from, Count size);

}  // namespace chorus
