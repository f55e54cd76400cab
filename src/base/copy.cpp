#include "base/copy.hpp"

#include <algorithm>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace chorus {

#ifdef __x86_64__

namespace {

/// AMD's processors from Zen 5 on, which GCC 12 can tell only by a feature. On lines that another core holds, their
/// string instruction is a fifth quicker than vectors. On earlier ones it is slower.
bool is_zen_5() { return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect"); }

[[gnu::target("avx512f")]] void copy_on_zen_5(std::byte* to, const std::byte* from, Count size) {
    if (size >= 2 * KiB) {
        asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
        return;
    }
    const Count last = size - cache_line;
    for (Count at = 0; at < last; at += cache_line) _mm512_storeu_si512(to + at, _mm512_loadu_si512(from + at));
    _mm512_storeu_si512(to + last, _mm512_loadu_si512(from + last));
}

/// Unlike memcpy, it does not turn to the string instruction above about 2 KiB.
[[gnu::target("avx2")]] void copy_lines(std::byte* to, const std::byte* from, Count size) {
    const auto copy_line = [&](Count at) __attribute__((target("avx2"), always_inline)) {
        const auto* source = reinterpret_cast<const __m256i_u*>(from + at);
        const __m256i first = _mm256_loadu_si256(source);
        const __m256i second = _mm256_loadu_si256(source + 1);
        _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(to + at), first);
        _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(to + at) + 1, second);
    };
    copy_line(0);
    const Count aligned = cache_line - reinterpret_cast<Aint>(to) % cache_line;
    constexpr Count ahead = 768;  // Stores leave in order, so each would wait alone for its line.
    Count at = aligned;
    for (; at < size - ahead; at += cache_line) {
        __builtin_prefetch(to + at + ahead, 1);
        copy_line(at);
    }
    for (; at < size - cache_line; at += cache_line) copy_line(at);
    copy_line(size - cache_line);
}

}  // namespace

void copy_many_bytes(std::byte* to, const std::byte* from, Count size) {
    if (size <= 32) return copy_few_bytes(to, from, size);
    const bool aliased = slow_as_one_copy(reinterpret_cast<Aint>(to), reinterpret_cast<Aint>(from));
    if (size >= 256 && size <= 4 * MiB && !aliased && is_zen_5()) return copy_on_zen_5(to, from, size);
    // The longest copies come from main memory, where the string instruction need not read what it overwrites.
    const bool by_lines = size >= 256 && (size <= 256 * KiB || aliased);
    if (by_lines && __builtin_cpu_supports("avx2")) return copy_lines(to, from, size);
    std::memcpy(to, from, size);
}

void copy_non_temporal(std::byte* to, const std::byte* from, Count size) {
    const Count head = std::min<Count>(size, -reinterpret_cast<Aint>(to) & (cache_line - 1));
    const Count whole = size - (size - head) % cache_line;
    copy_bytes(to, from, head);
#pragma GCC unroll 4
    for (Count at = head; at < whole; at += sizeof(__m128i))
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + at), load<__m128i_u>(from + at));
    _mm_sfence();
    copy_bytes(to + whole, from + whole, size - whole);
}

#else

void copy_many_bytes(std::byte* to, const std::byte* from, Count size) { std::memcpy(to, from, size); }
void copy_non_temporal(std::byte* to, const std::byte* from, Count size) { copy_bytes(to, from, size); }

#endif

}  // namespace chorus
