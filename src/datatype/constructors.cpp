#include "datatype/constructors.hpp"

#include <cfloat>
#include <map>

#include "datatype/state.hpp"

namespace chorus {
namespace {

struct FortranKind {
    Basic type;
    int precision;
    int range;
};

std::span<const FortranKind> fortran_kinds(TypeClass type_class) {
    using enum Basic;
    static constexpr FortranKind integers[] = {
        {integer1, 0, 2}, {integer2, 0, 4}, {integer4, 0, 9}, {integer8, 0, 18}, {integer16, 0, 38}};
    static constexpr FortranKind reals[] = {
        {real4, 6, 37}, {real8, 15, 307}, {long_double, LDBL_DIG, -LDBL_MIN_10_EXP}, {real16, 33, 4931}};
    static constexpr FortranKind complexes[] = {{complex8, 6, 37},
                                                {complex16, 15, 307},
                                                {c_long_double_complex, LDBL_DIG, -LDBL_MIN_10_EXP},
                                                {complex32, 33, 4931}};
    if (type_class == TypeClass::integer) return integers;
    return type_class == TypeClass::real ? reals : complexes;
}

/// The same arguments always give the same handle, which stays valid for ever.
Datatype& unnamed_predefined(Datatype::Recipe recipe, const BasicType& basic) {
    auto& made = process.datatypes->unnamed;
    Datatype*& known = made[{recipe.combiner, recipe.integers}];
    if (known == nullptr) {
        const Ref<Datatype> type = make<Datatype>(basic);
        type->recipe = std::move(recipe);
        type->commit();
        type->open_handle();
        known = type.get();
    }
    return *known;
}

}  // namespace

[[gnu::flatten]] Ref<Datatype> make_array_part(PoolVector<Slice> slices, Order order, const Datatype& element) {
    if (order == Order::c) std::ranges::reverse(slices);
    Ref<Datatype> part;
    for (const Slice& slice : slices) {
        const Datatype& row = part ? *part : element;
        const Aint step = row.extent();
        const Aint whole_extent = checked_product(slice.size, step);
        const Count remaining = std::max<Count>(slice.size - slice.start, 0);
        const Count full_periods = remaining / slice.period;
        const Count last_length = std::min(slice.length, remaining % slice.period);
        const Aint first = std::min(slice.start, slice.size) * step;
        const Aint stride = full_periods > 0 ? slice.period * step : 0;
        Datatype::Pieces pieces;
        if (full_periods > 0) pieces.emplace_back(row, slice.length, first, full_periods, stride);
        if (last_length > 0 || pieces.empty()) pieces.emplace_back(row, last_length, first + full_periods * stride);
        part = make<Datatype>(std::move(pieces), Datatype::Bounds{0, whole_extent});
        part->recipe.combiner = Combiner::subarray;  // A file's representation scales each dimension as it does these.
    }
    return part;
}

Ref<Datatype> make_pair_type(const Datatype& value, const Datatype& index) {
    return make<Datatype>(Datatype::Pieces{{value}, {index, 1, round_up(value.size(), index.alignment())}});
}

Datatype* find_pair_type(Datatype& value, Datatype& index) {
    if (value.basic() == nullptr || index.basic() == nullptr) return nullptr;
    for (const PairType& pair : pair_types()) {
        if (pair.value == value.basic()->id && pair.index == index.basic()->id) return &datatype(pair.id);
    }
    return nullptr;
}

Datatype& fortran_kind_type(TypeClass type_class, int precision, int range) {
    if (precision == undefined && range == undefined) fail(Err::arg, "neither a precision p nor a range r is given");
    for (const FortranKind& kind : fortran_kinds(type_class)) {
        if (precision > kind.precision || range > kind.range) continue;
        Datatype::Recipe recipe{.combiner = Combiner::f90_integer, .integers = {range}};
        if (type_class != TypeClass::integer) {
            recipe = {.combiner = type_class == TypeClass::real ? Combiner::f90_real : Combiner::f90_complex,
                      .integers = {precision, range}};
        }
        return unnamed_predefined(recipe, *datatype(kind.type).basic());
    }
    fail(Err::arg, "no Fortran kind has precision p = {} and range r = {}", std::max(precision, 0), std::max(range, 0));
}

Datatype* sized_type(TypeClass type_class, int size) {
    // Half precision has its types, though no kind of the Fortran compilers selects it.
    if (type_class == TypeClass::real && size == 2) return &datatype(Basic::real2);
    if (type_class == TypeClass::complex && size == 4) return &datatype(Basic::complex4);
    for (const FortranKind& kind : fortran_kinds(type_class)) {
        Datatype& type = datatype(kind.type);
        if (type.size() == size && type.basic()->format != Format::long_double) return &type;
    }
    return nullptr;
}

bool is_permanent(const Datatype& type) {
    return type.basic() != nullptr || type.predefined() || type.recipe.combiner == Combiner::value_index;
}

}  // namespace chorus
