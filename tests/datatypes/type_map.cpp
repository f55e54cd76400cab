#include "type_map.hpp"

#include <algorithm>

namespace test {
namespace {

void widen(std::optional<TypeMap::Bounds>& bounds, MPI_Aint lower, MPI_Aint upper) {
    bounds = bounds ? TypeMap::Bounds{std::min(bounds->lower, lower), std::max(bounds->upper, upper)}
                    : TypeMap::Bounds{lower, upper};
}

}  // namespace

void TypeMap::add(const TypeMap& element, MPI_Aint displacement, MPI_Count length) {
    const Bounds own = element.bounds();
    for (const MPI_Aint step = element.extent(); length > 0; --length, displacement += step) {
        if (!element.values.empty()) widen(parts, own.lower + displacement, own.upper + displacement);
        for (const Value& value : element.values) values.push_back({value.displacement + displacement, value.size});
        if (element.lower_marker)
            lower_marker = std::min(lower_marker.value_or(INTPTR_MAX), *element.lower_marker + displacement);
        if (element.upper_marker)
            upper_marker = std::max(upper_marker.value_or(INTPTR_MIN), *element.upper_marker + displacement);
    }
}

MPI_Count TypeMap::size() const {
    MPI_Count total = 0;
    for (const Value& value : values) total += value.size;
    return total;
}

TypeMap::Bounds TypeMap::true_bounds() const {
    std::optional<Bounds> all;
    for (const Value& value : values) widen(all, value.displacement, value.displacement + value.size);
    return all.value_or(Bounds{});
}

TypeMap::Bounds TypeMap::bounds() const {
    if (values.empty())
        return {lower_marker.value_or(upper_marker.value_or(0)), upper_marker.value_or(lower_marker.value_or(0))};
    Bounds padded{lower_marker.value_or(true_bounds().lower),
                  upper_marker.value_or(parts.value_or(true_bounds()).upper)};
    if (upper_marker) return padded;
    int alignment = 1;
    for (const Value& value : values) alignment = std::max(alignment, value.size);
    while ((padded.upper - padded.lower) % alignment > 0) ++padded.upper;
    return padded;
}

std::vector<MPI_Aint> TypeMap::bytes() const {
    std::vector<MPI_Aint> all;
    for (const Value& value : values) {
        for (int i = 0; i < value.size; ++i) all.push_back(value.displacement + i);
    }
    return all;
}

}  // namespace test
