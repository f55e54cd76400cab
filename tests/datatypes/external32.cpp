// The types whose external32 form differs from the machine's in more than byte order.
#include <complex>

#include "type_map.hpp"

using namespace test;

namespace {

template <class T>
Bytes round_trip(T value, MPI_Datatype type) {
    MPI_Aint size = 0;
    MPI_Aint position = 0;
    T back{};
    MPI_Pack_external_size("external32", 1, type, &size);
    Bytes packed(size);
    MPI_Pack_external("external32", &value, 1, type, packed.data(), size, &position);
    MPI_Unpack_external("external32", packed.data(), size, &(position = 0), &back, 1, type);
    CHECK(back == value);
    return packed;
}

}  // namespace

CASE(external32_narrows_long_and_wchar) {
    CHECK(round_trip(-2L, MPI_LONG) == Bytes({0xff, 0xff, 0xff, 0xfe}));
    CHECK(round_trip(0xfffffffeUL, MPI_UNSIGNED_LONG) == Bytes({0xff, 0xff, 0xff, 0xfe}));
    CHECK(round_trip(L'\x89ab', MPI_WCHAR) == Bytes({0x89, 0xab}));
    CHECK(round_trip(std::pair(-2L, 3), MPI_LONG_INT) == Bytes({0xff, 0xff, 0xff, 0xfe, 0, 0, 0, 3}));
}

CASE(external32_holds_long_double_as_ieee_quadruple) {
    CHECK(round_trip(-1.5L, MPI_LONG_DOUBLE) == Bytes({0xbf, 0xff, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
    for (const long double value : {1.0L / 3, 1e4000L, -1e-4940L}) {
        CHECK_EQ(round_trip(std::complex(value, -value), MPI_C_LONG_DOUBLE_COMPLEX).size(), 32U);
    }
}

CASE(external32_swaps_each_half_of_a_complex) {
    CHECK(round_trip(std::complex(1.0F, -2.0F), MPI_C_FLOAT_COMPLEX) == Bytes({0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0}));
}
