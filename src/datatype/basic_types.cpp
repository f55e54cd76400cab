#include "datatype/basic_types.hpp"

#include <type_traits>

namespace chorus {
namespace {

template <class T>
constexpr BasicType c_integer(Basic id, int external_size = sizeof(T)) {
    return {id, Family::c_integer, std::is_signed_v<T> ? Format::signed_integer : Format::unsigned_integer, sizeof(T),
            external_size};
}

constexpr BasicType sized(Basic id, Family family, int size) {
    const Format format = family == Family::real || family == Family::complex ? Format::ieee
                          : family == Family::fortran_integer                 ? Format::signed_integer
                                                                              : Format::unsigned_integer;
    return {id, family, format, size, size};
}

using enum Basic;
constexpr int long_double_size = sizeof(long double);

// The standard reserves MPI_CHAR for text, but the other MPIs reduce it and programs rely on that.
constexpr BasicType basics[] = {
    c_integer<char>(char_),
    c_integer<signed char>(signed_char),
    c_integer<unsigned char>(unsigned_char),
    c_integer<short>(short_),
    c_integer<unsigned short>(unsigned_short),
    c_integer<int>(int_),
    c_integer<unsigned>(unsigned_),
    c_integer<long>(long_, 4),
    c_integer<unsigned long>(unsigned_long, 4),
    c_integer<long long>(long_long_int),
    c_integer<unsigned long long>(unsigned_long_long),
    c_integer<std::int8_t>(Basic::int8_t),
    c_integer<std::uint8_t>(Basic::uint8_t),
    c_integer<std::int16_t>(Basic::int16_t),
    c_integer<std::uint16_t>(Basic::uint16_t),
    c_integer<std::int32_t>(Basic::int32_t),
    c_integer<std::uint32_t>(Basic::uint32_t),
    c_integer<std::int64_t>(Basic::int64_t),
    c_integer<std::uint64_t>(Basic::uint64_t),
    c_integer<std::int64_t>(aint),
    c_integer<std::int64_t>(count),
    c_integer<std::int64_t>(offset),
    sized(integer, Family::fortran_integer, 4),
    sized(integer1, Family::fortran_integer, 1),
    sized(integer2, Family::fortran_integer, 2),
    sized(integer4, Family::fortran_integer, 4),
    sized(integer8, Family::fortran_integer, 8),
    sized(integer16, Family::fortran_integer, 16),
    sized(mpix_c_float16, Family::real, 2),
    {mpix_bfloat16, Family::real, Format::bfloat16, 2, 2},
    sized(float_, Family::real, 4),
    sized(double_, Family::real, 8),
    {long_double, Family::real, Format::long_double, long_double_size, 16},
    sized(real, Family::real, 4),
    sized(double_precision, Family::real, 8),
    sized(real2, Family::real, 2),
    sized(real4, Family::real, 4),
    sized(real8, Family::real, 8),
    sized(real16, Family::real, 16),
    sized(c_float_complex, Family::complex, 8),
    sized(c_double_complex, Family::complex, 16),
    {c_long_double_complex, Family::complex, Format::long_double, 2 * long_double_size, 32},
    sized(cxx_float_complex, Family::complex, 8),
    sized(cxx_double_complex, Family::complex, 16),
    {cxx_long_double_complex, Family::complex, Format::long_double, 2 * long_double_size, 32},
    sized(complex, Family::complex, 8),
    sized(double_complex, Family::complex, 16),
    sized(complex4, Family::complex, 4),
    sized(complex8, Family::complex, 8),
    sized(complex16, Family::complex, 16),
    sized(complex32, Family::complex, 32),
    sized(c_bool, Family::logical, 1),
    sized(cxx_bool, Family::logical, 1),
    sized(logical, Family::logical, 4),
    sized(logical1, Family::logical, 1),
    sized(logical2, Family::logical, 2),
    sized(logical4, Family::logical, 4),
    sized(logical8, Family::logical, 8),
    sized(logical16, Family::logical, 16),
    sized(byte, Family::byte, 1),
    sized(packed, Family::none, 1),
    sized(character, Family::none, 1),
    {wchar, Family::none, Format::unsigned_integer, sizeof(wchar_t), 2},
};

constexpr PairType pairs[] = {
    {float_int, float_, int_},       {double_int, double_, int_},
    {long_int, long_, int_},         {two_int, int_, int_},
    {short_int, short_, int_},       {long_double_int, long_double, int_},
    {two_real, real, real},          {two_double_precision, double_precision, double_precision},
    {two_integer, integer, integer},
};

}  // namespace

std::span<const BasicType> basic_types() { return basics; }
std::span<const PairType> pair_types() { return pairs; }

}  // namespace chorus
