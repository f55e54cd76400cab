#include "datatype/kernels.hpp"

#include <compare>

#include "datatype/binary16_vectors.hpp"
#include "datatype/short_floats.hpp"
#include "datatype/wide_types.hpp"

namespace chorus {
namespace {

template <class Part>
struct Complex {
    Part real;
    Part imaginary;

    Complex operator+(Complex other) const { return {Part(real + other.real), Part(imaginary + other.imaginary)}; }
    Complex operator*(Complex other) const {
        return {Part(real * other.real - imaginary * other.imaginary),
                Part(real * other.imaginary + imaginary * other.real)};
    }
};

template <OpKind op, class T>
[[gnu::always_inline]] inline T apply(T left, T right) {
    using enum OpKind;
    // Narrow unsigned operands are promoted to int, whose product could overflow.
    using Wide = std::conditional_t<std::is_integral_v<T> && sizeof(T) < sizeof(unsigned), unsigned, T>;
    if constexpr (op == sum) return T(left + right);
    if constexpr (op == prod) return T(Wide(left) * Wide(right));
    // Without the copies, GCC would choose between the addresses of two ShortFloats, which it cannot vectorise.
    if constexpr (op == min) return left < right ? T(left) : T(right);
    if constexpr (op == max) return left > right ? T(left) : T(right);
    if constexpr (op == band) return T(left & right);
    if constexpr (op == bor) return T(left | right);
    if constexpr (op == bxor) return T(left ^ right);
    if constexpr (op == land) return T((left != 0) & (right != 0));
    if constexpr (op == lor) return T((left != 0) | (right != 0));
    if constexpr (op == lxor) return T((left != 0) != (right != 0));
}

template <OpKind op, class T, bool has_binary16_vectors = baseline_has_binary16_vectors>
[[gnu::always_inline]] inline void loop(const std::byte* left, const std::byte* right, std::byte* result, Count count,
                                        const Datatype& /*type*/) {
    const Count end = count * Count{sizeof(T)};
    Count at = 0;
    if constexpr (has_binary16_vectors && std::is_same_v<T, Float16> && (op == OpKind::sum || op == OpKind::prod)) {
        for (; at + binary16_vector_size <= end; at += binary16_vector_size)
            combine_binary16_vectors<op>(left + at, right + at, result + at);
    }
#ifndef __clang__
#pragma GCC ivdep  // The arrays are the same or disjoint, so no iteration depends on another.
#endif
    for (; at < end; at += sizeof(T)) {
        store(result + at, apply<op>(load<T>(left + at), load<T>(right + at)));
    }
}

#ifdef __x86_64__
template <OpKind op, class T>
[[gnu::target("avx2,f16c")]] void loop_avx2(const std::byte* left, const std::byte* right, std::byte* result,
                                            Count count, const Datatype& type) {
    loop<op, T, true>(left, right, result, count, type);
}
#endif

/// The kernel for `wanted` on T, if it is among the `allowed` operations.
template <class T, OpKind... allowed>
Kernel choose(OpKind wanted, [[maybe_unused]] InstructionSet instructions) {
    Kernel kernel = nullptr;
#ifdef __x86_64__
    if constexpr (std::is_convertible_v<T, float> && sizeof(T) <= 8) {
        if (instructions == InstructionSet::widest_available && __builtin_cpu_supports("avx2") &&
            __builtin_cpu_supports("f16c")) {
            ((kernel = wanted == allowed ? loop_avx2<allowed, T> : kernel), ...);
            return kernel;
        }
    }
#endif
    ((kernel = wanted == allowed ? loop<allowed, T> : kernel), ...);
    return kernel;
}

template <class T>
using Is = std::type_identity<T>;

/// Calls `visit` with the one of `First, Rest...` that has `size` bytes.
template <class First, class... Rest>
auto with_size(int size, auto visit) {
    if constexpr (sizeof...(Rest) > 0) {
        if (size != sizeof(First)) return with_size<Rest...>(size, visit);
    }
    return visit(Is<First>{});
}

auto with_unsigned(const BasicType& basic, auto visit) {
    return with_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Uint128>(basic.size, visit);
}

auto with_real(const BasicType& basic, auto visit) {
    if (basic.format == Format::long_double) return visit(Is<long double>{});
    if (basic.format == Format::bfloat16) return visit(Is<BFloat16>{});
    return with_size<double, float, Float16, Float128>(basic.size / basic.parts(), visit);
}

auto with_ordered(const BasicType& basic, auto visit) {
    if (basic.format == Format::unsigned_integer) return with_unsigned(basic, visit);
    if (basic.format != Format::signed_integer) return with_real(basic, visit);
    return with_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t, Int128>(basic.size, visit);
}

Kernel basic_kernel(OpKind op, const BasicType& basic, InstructionSet instructions) {
    using enum OpKind;
    const auto ordering = [&]<class T>(Is<T>) { return choose<T, min, max>(op, instructions); };
    const auto arithmetic = [&]<class T>(Is<T>) { return choose<T, sum, prod>(op, instructions); };
    const auto complex = [&]<class T>(Is<T>) { return choose<Complex<T>, sum, prod>(op, instructions); };
    const auto bitwise = [&]<class T>(Is<T>) { return choose<T, band, bor, bxor>(op, instructions); };
    const auto logical = [&]<class T>(Is<T>) { return choose<T, land, lor, lxor>(op, instructions); };
    const bool integer = basic.family == Family::c_integer || basic.family == Family::fortran_integer;
    // Only ordering tells signed from unsigned integers; for the rest, unsigned arithmetic wraps to the same bits.
    switch (op) {
        case min:
        case max: return integer || basic.family == Family::real ? with_ordered(basic, ordering) : nullptr;
        case sum:
        case prod:
            if (basic.family == Family::complex) return with_real(basic, complex);
            if (basic.family == Family::real) return with_real(basic, arithmetic);
            return integer ? with_unsigned(basic, arithmetic) : nullptr;
        case band:
        case bor:
        case bxor: return integer || basic.family == Family::byte ? with_unsigned(basic, bitwise) : nullptr;
        default: return integer || basic.family == Family::logical ? with_unsigned(basic, logical) : nullptr;
    }
}

using Compare = std::partial_ordering (*)(const std::byte*, const std::byte*);

Compare comparison_for(const Datatype::Piece& member) {
    return with_ordered(*member.type->basic(), []<class T>(Is<T>) -> Compare {
        return [](const std::byte* left, const std::byte* right) -> std::partial_ordering {
            return load<T>(left) <=> load<T>(right);
        };
    });
}

/// MPI_MINLOC and MPI_MAXLOC: the better value wins, and between equal values the lower index. Padding is not touched.
template <OpKind op>
void locate(const std::byte* left, const std::byte* right, std::byte* result, Count count, const Datatype& pair) {
    const Datatype::Piece& value = pair.pieces()[0];
    const Datatype::Piece& index = pair.pieces()[1];
    const Compare compare_values = comparison_for(value);
    const Compare compare_indices = comparison_for(index);
    for (Aint at = 0; at < count * pair.extent(); at += pair.extent()) {
        const Aint index_at = at + index.displacement;
        const auto order =
            op == OpKind::minloc ? compare_values(left + at, right + at) : compare_values(right + at, left + at);
        const bool left_wins =
            is_lt(order) || (is_eq(order) && is_lt(compare_indices(left + index_at, right + index_at)));
        const std::byte* winner = left_wins ? left : right;
        std::memmove(result + at, winner + at, value.type->size());
        std::memmove(result + index_at, winner + index_at, index.type->size());
    }
}

}  // namespace

Kernel find_kernel(OpKind op, const Datatype& type, InstructionSet instructions) {
    const bool locates = op == OpKind::minloc || op == OpKind::maxloc;
    if (type.basic() != nullptr) return locates ? nullptr : basic_kernel(op, *type.basic(), instructions);
    if (!locates || type.element() != &type) return nullptr;
    return op == OpKind::minloc ? locate<OpKind::minloc> : locate<OpKind::maxloc>;
}

}  // namespace chorus
