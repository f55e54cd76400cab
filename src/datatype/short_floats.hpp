// The two floating-point types of 16 bits: IEEE 754's binary16, and bfloat16, which is the upper half of a float.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace chorus {

/// Arithmetic is done in float. That rounds twice, but a sum or product comes out as if it had been rounded once,
/// because a float's significand has at least two more than twice as many bits.
/// Nothing here needs a branch, which would keep a loop from being vectorised.
template <int exponent_bits>
class ShortFloat {
public:
    ShortFloat() = default;

    /// Rounds to nearest, and ties to even. Processors disagree on the sign and payload of a NaN that they make, so all
    /// NaNs become the same one.
    explicit ShortFloat(float value) {
        if constexpr (is_binary16) {
            bits_ = std::bit_cast<std::int16_t>(static_cast<Binary16>(value));
            bits_ = is_nan() ? quiet_nan : bits_;
        } else {
            const auto wide = std::bit_cast<std::uint32_t>(value);
            bits_ = std::isnan(value) ? quiet_nan : static_cast<std::int16_t>((wide + 0x7fff + (wide >> 16 & 1)) >> 16);
        }
    }

    operator float() const {
        if constexpr (is_binary16) return std::bit_cast<Binary16>(bits_);
        return std::bit_cast<float>(static_cast<std::uint32_t>(bits_) << 16);
    }

    /// The same order as that of the floats, without the cost of converting.
    friend bool operator<(ShortFloat left, ShortFloat right) {
        return (left.ordinal() < right.ordinal()) & !left.is_nan() & !right.is_nan();
    }
    friend bool operator>(ShortFloat left, ShortFloat right) { return right < left; }

private:
#ifdef __aarch64__
    using Binary16 = __fp16;
#else
    using Binary16 = _Float16;
#endif
    static constexpr bool is_binary16 = exponent_bits == 5;
    static constexpr std::int16_t infinity = 0x8000 - (0x8000 >> exponent_bits);
    static constexpr std::int16_t quiet_nan = infinity | 0x4000 >> exponent_bits;

    [[nodiscard]] std::int16_t magnitude() const { return bits_ & 0x7fff; }
    [[nodiscard]] std::int16_t ordinal() const { return bits_ < 0 ? -magnitude() : magnitude(); }
    [[nodiscard]] bool is_nan() const { return magnitude() > infinity; }

    std::int16_t bits_;
};

using Float16 = ShortFloat<5>;
using BFloat16 = ShortFloat<8>;

}  // namespace chorus
