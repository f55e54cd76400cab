// MPIX_C_FLOAT16 and MPIX_BFLOAT16.
#include "support/short_floats.hpp"

#include <array>
#include <numeric>

#include "one_sided/windows.hpp"

using namespace test;

namespace {

using Bits = ShortFloats::Bits;

std::string name_of(MPI_Datatype type) {
    char name[MPI_MAX_OBJECT_NAME];
    int length = 0;
    MPI_Type_get_name(type, name, &length);
    return name;
}

/// Reduces every number with each of `others`, in calls of `piece` elements.
void check_every_number(const ShortFloats& model, MPI_Op op, const std::vector<Bits>& others, int piece) {
    std::vector<Bits> all(0x10000);
    std::iota(all.begin(), all.end(), 0);
    for (const Bits other : others) {
        std::vector<Bits> results(all.size(), other);
        for (int at = 0; at < 0x10000; at += piece)
            MPI_Reduce_local(&all[at], &results[at], std::min(piece, 0x10000 - at), model.type, op);
        for (const Bits bits : all) {
            if (results[bits] == model.combine(op, bits, other)) continue;
            context = name_of(model.type) + " " + show(bits) + " and " + show(other) + ", op " + show(MPI_Op_toint(op));
            CHECK_EQ(results[bits], model.combine(op, bits, other));
        }
    }
}

}  // namespace

CASE(the_model_has_the_published_numbers) {
    const ShortFloats &binary16 = short_floats()[0], &bfloat16 = short_floats()[1];
    CHECK(binary16.value_of(0x7bff) == 65504 && binary16.value_of(0x8001) == -0x1p-24);
    CHECK(binary16.nearest(1.0 / 3) == 0x3555 && binary16.nearest(65519) == 0x7bff &&
          binary16.nearest(65520) == 0x7c00);
    CHECK(bfloat16.value_of(0x4049) == 3.140625 && bfloat16.value_of(0x0080) == 0x1p-126);
    CHECK(bfloat16.nearest(1.0 / 3) == 0x3eab && bfloat16.nearest(-1e39) == 0xff80);
}

/// Long calls go through the vector loops, and those of three elements through the loops for a remainder.
CASE(every_short_float_is_reduced_with_one_rounding) {
    for (const ShortFloats& model : short_floats()) {
        const Bits largest = model.infinity - 1;
        const Bits signalling_nan = 0x8001 + model.infinity;
        const std::vector<Bits> others{
            0x8000, 1, model.nearest(-1.0 / 3), model.nearest(1.5), largest, model.infinity, signalling_nan};
        for (const MPI_Op op : {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}) {
            check_every_number(model, op, others, 4099);
            check_every_number(model, op, {model.nearest(-1.5), model.infinity}, 3);
        }
    }
}

CASE(short_floats_are_predefined) {
    CHECK_EQ(name_of(MPIX_SHORT_FLOAT), "MPIX_C_FLOAT16");
    CHECK_EQ(name_of(MPIX_BFLOAT16), "MPIX_BFLOAT16");
    for (const ShortFloats& model : short_floats()) {
        int bytes = 0, combiner = 0, integers = -1, addresses = -1, types = -1;
        MPI_Type_size(model.type, &bytes);
        MPI_Type_get_envelope(model.type, &integers, &addresses, &types, &combiner);
        CHECK(bytes == 2 && combiner == MPI_COMBINER_NAMED && integers == 0 && addresses == 0 && types == 0);

        const ErrorsReturn errors_return(MPI_COMM_SELF);
        Bits operands[2] = {};
        CHECK_ERROR(MPI_Reduce_local(&operands[0], &operands[1], 1, model.type, MPI_BXOR), MPI_ERR_OP,
                    name_of(model.type).c_str());
    }
}

CASE(short_floats_are_packed) {
    using Packed = std::array<unsigned char, 4>;
    using Spread = std::array<Bits, 3>;
    for (const ShortFloats& model : short_floats()) {
        const Type ends([&](MPI_Datatype* made) { MPI_Type_vector(2, 1, 2, model.type, made); });
        const Spread given{0x1234, 9, 0xfd01};
        Packed packed{};
        int position = 0;
        MPI_Pack(given.data(), 1, ends, packed.data(), 4, &position, MPI_COMM_SELF);
        CHECK(packed == (Packed{0x34, 0x12, 0x01, 0xfd}));

        MPI_Aint written = 0, read = 0;
        Spread back{0, 9, 0};
        MPI_Pack_external("external32", given.data(), 1, ends, packed.data(), 4, &written);
        MPI_Unpack_external("external32", packed.data(), 4, &read, back.data(), 1, ends);
        CHECK(packed == (Packed{0x12, 0x34, 0xfd, 0x01}) && back == given);
    }
}

CASE(short_floats_are_accumulated) {
    constexpr int count = 21;
    for (const int flavor : flavors) {
        for (const ShortFloats& model : short_floats()) {
            const Window<Bits> window(flavor, count);
            MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
            const std::vector<Bits> step(count, model.nearest(0.1));
            const auto add = [&](MPI_Datatype origin_type, int elements) {
                return MPI_Accumulate(step.data(), elements, origin_type, 0, window.at(0), elements, model.type,
                                      MPI_SUM, window);
            };
            MPI_Win_fence(0, window);
            for (const int elements : {count, count, 1}) CHECK_EQ(add(model.type, elements), MPI_SUCCESS);
            CHECK_ERROR(add(model.type == MPIX_BFLOAT16 ? MPIX_C_FLOAT16 : MPIX_BFLOAT16, 1), MPI_ERR_TYPE,
                        "different predefined types");
            MPI_Win_fence(0, window);
            for (int i = 0; rank == 0 && i < count; ++i) {
                Bits total = 0;
                for (int term = 0; term < (i == 0 ? 3 : 2) * size; ++term)
                    total = model.combine(MPI_SUM, step[i], total);
                CHECK_EQ(window[i], total);
            }
        }
    }
}
