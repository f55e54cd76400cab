// The few types and helpers that every room uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

namespace chorus {

using Count = std::int64_t;  ///< A number of elements or bytes.
using Aint = std::int64_t;   ///< An address or a distance in bytes.
using Rank = int;

inline constexpr Count KiB = 1024;
inline constexpr Count MiB = 1024 * KiB;
inline constexpr Count cache_line = 64;

constexpr Count divide_up(Count value, Count unit) { return (value + unit - 1) / unit; }
constexpr Count round_up(Count value, Count unit) { return divide_up(value, unit) * unit; }

/// Where the last piece begins, if `total` is cut into pieces of `step`. Long transfers go from there backwards: a
/// program has most likely just written the end of what it sends, and will first read the start of what it receives,
/// so those are the parts to find, and to leave, in the cache.
constexpr Count last_piece(Count total, Count step) { return total > 0 ? (total - 1) / step * step : 0; }

/// Adds through integers, because MPI_BOTTOM is a null pointer that datatypes add addresses to.
inline std::byte* displace(const void* base, Aint bytes) {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(bytes));
}

/// Reads a value from memory of any alignment.
template <class T>
T load(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <class T>
void store(void* to, const T& value) {
    std::memcpy(to, &value, sizeof value);
}

/// Folds `value` into `hash`. Every input bit reaches every output bit (the SplitMix64 finaliser).
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    const auto scramble = [](std::uint64_t bits) {
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
        return bits ^ (bits >> 31);
    };
    return scramble(hash ^ scramble(value + 0x9e3779b97f4a7c15));
}

/// The same in every process and build, unlike std::hash.
constexpr std::uint64_t fingerprint_of(std::string_view words) {
    std::uint64_t hash = words.size();
    for (const char letter : words) hash = mix(hash, static_cast<unsigned char>(letter));
    return hash;
}

/// For each round of a loop that waits for another core.
inline void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

/// A base for objects whose address others hold.
struct Pinned {
    Pinned() = default;
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;
};

/// Global state that is never destroyed, because programs call MPI from exit handlers and detached threads.
template <class T>
union Immortal {
    template <class... Arguments>
    constexpr explicit Immortal(Arguments&&... arguments) : value(std::forward<Arguments>(arguments)...) {}
    constexpr ~Immortal() {}
    T& operator*() { return value; }
    T* operator->() { return &value; }
    T value;
};

}  // namespace chorus
