// What is known about each predefined datatype.
#pragma once

#include <cstdint>
#include <span>

#include "generated/constants.hpp"

namespace chorus {

/// The standard's groups of types, which decide the reduction operations that apply.
enum class Family : std::uint8_t { none, c_integer, fortran_integer, real, complex, logical, byte };

/// How a value, or each half of a complex value, is held.
enum class Format : std::uint8_t { signed_integer, unsigned_integer, ieee, bfloat16, long_double };

struct BasicType {
    Basic id;
    Family family;
    Format format;
    int size;
    int external_size;  ///< In the external32 representation.

    [[nodiscard]] int parts() const { return family == Family::complex ? 2 : 1; }
};

/// A value and an index, laid out as a C struct, for MPI_MINLOC and MPI_MAXLOC.
struct PairType {
    Basic id;
    Basic value;
    Basic index;
};

std::span<const BasicType> basic_types();
std::span<const PairType> pair_types();

}  // namespace chorus
