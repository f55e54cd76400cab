// A model of the 16-bit floating-point types, from their definitions. It shares no method with the library's: it counts
// in doubles, and rounds by searching a table of every number.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace test {

class ShortFloats {
public:
    using Bits = std::uint16_t;

    ShortFloats(MPI_Datatype type, int fraction_bits, Bits nan) : type(type), nan(nan) {
        const int one = 1 << fraction_bits;
        const int top_exponent = 0x7fff / one;
        for (int bits = 0; bits <= top_exponent * one; ++bits) {
            const int exponent = bits / one;
            magnitudes_.push_back(std::ldexp(bits % one + (exponent > 0 ? one : 0),
                                             std::max(exponent, 1) - top_exponent / 2 - fraction_bits));
        }
        infinity = top_exponent * one;
    }

    double value_of(Bits bits) const {
        const int index = bits & 0x7fff;
        const double magnitude = index < infinity ? magnitudes_[index] : index == infinity ? INFINITY : NAN;
        return bits == index ? magnitude : -magnitude;
    }

    /// Between two that are equally near, the even one.
    Bits nearest(double value) const {
        if (std::isnan(value)) return nan;
        const double magnitude = std::fabs(value);
        const double* table = magnitudes_.data();
        int below = 0;
        for (int step = 0x4000; step > 0; step /= 2) {
            if (below + step < infinity && table[below + step] <= magnitude) below += step;
        }
        const double middle = (table[below] + table[below + 1]) / 2;
        const bool up = magnitude > middle || (magnitude == middle && below % 2 == 1);
        return (std::signbit(value) ? 0x8000 : 0) + below + (up ? 1 : 0);
    }

    /// A double holds any product exactly, and any sum but one in which an operand is too small to matter.
    Bits combine(MPI_Op op, Bits left, Bits right) const {
        const double a = value_of(left), b = value_of(right);
        if (op == MPI_MIN) return a < b ? left : right;
        if (op == MPI_MAX) return a > b ? left : right;
        return nearest(op == MPI_SUM ? a + b : a * b);
    }

    MPI_Datatype type;
    Bits nan;
    Bits infinity;

private:
    /// By their bits. In the place of infinity is the power of two that rounding takes it for.
    std::vector<double> magnitudes_;
};

/// MPIX_C_FLOAT16, and then MPIX_BFLOAT16.
inline const std::vector<ShortFloats>& short_floats() {
    static const std::vector<ShortFloats> both{{MPIX_C_FLOAT16, 10, 0x7e00}, {MPIX_BFLOAT16, 7, 0x7fc0}};
    return both;
}

}  // namespace test
