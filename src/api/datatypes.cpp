// Committing, freeing and inspecting datatypes.
#include "api/entry.hpp"
#include "datatype/constructors.hpp"

namespace chorus::api {
namespace {

MPI_Aint aint_add(MPI_Aint base, MPI_Aint distance) {
    return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(base) + distance);
}
MPI_Aint aint_diff(MPI_Aint to, MPI_Aint from) { return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(to) - from); }
void get_address(Memory location, MPI_Aint& address) { address = reinterpret_cast<MPI_Aint>(location.address); }

void type_commit(HandleInOut<Datatype> type) {
    if (!type->committed()) type->commit();
}

void type_free(HandleInOut<Datatype> type) {
    if (is_permanent(*type))
        fail(Err::type, "datatype is {}predefined", type->predefined() ? type->name + ", which is " : "");
    if (type->last_handle()) type->attributes.clear(*type);
    type.close();
}

void type_size(const Datatype& type, auto& size) { set_or_undefined(size, type.size()); }

void type_get_extent(const Datatype& type, Aint& lower, Aint& extent) {
    lower = type.bounds().lower;
    extent = type.extent();
}

void type_get_true_extent(const Datatype& type, Aint& lower, Aint& extent) {
    lower = type.true_bounds().lower;
    extent = type.true_bounds().upper - lower;
}

void type_size_x(const Datatype& type, MPI_Count& size) { size = type.size(); }
constexpr auto type_get_extent_x = type_get_extent;
constexpr auto type_get_true_extent_x = type_get_true_extent;

void require_small_recipe(const Datatype& type) {
    if (!type.recipe.large_counts.empty())
        fail(Err::type, "datatype was made by a large-count constructor, so it needs the _c form of this call");
}

void type_get_envelope(const Datatype& type, Count& integers, Count& addresses, Count& large_counts, Count& types,
                       Out<Combiner> combiner) {
    integers = std::ssize(type.recipe.integers);
    addresses = std::ssize(type.recipe.addresses);
    large_counts = std::ssize(type.recipe.large_counts);
    types = std::ssize(type.recipe.types);
    combiner.set(type.recipe.combiner);
}

void type_get_envelope(const Datatype& type, int& integers, int& addresses, int& types, Out<Combiner> combiner) {
    require_small_recipe(type);
    set_or_undefined(integers, std::ssize(type.recipe.integers));
    set_or_undefined(addresses, std::ssize(type.recipe.addresses));
    set_or_undefined(types, std::ssize(type.recipe.types));
    combiner.set(type.recipe.combiner);
}

void type_get_contents(const Datatype& type, Count /*max_integers*/, Count /*max_addresses*/,
                       Count /*max_large_counts*/, Count /*max_datatypes*/, Span<int> integers,
                       Span<MPI_Aint> addresses, Span<MPI_Count> large_counts, Span<MPI_Datatype> types) {
    const Datatype::Recipe& recipe = type.recipe;
    if (recipe.combiner == Combiner::named)
        fail(Err::type, "datatype is {}, which is predefined and so has no contents", type.name);
    const auto check_room = [](const auto& contents, const auto& room) {
        if (contents.size() > room.size())
            fail(Err::arg, "{} has room for {}, but the datatype needs {}", room.name, room.size(), contents.size());
    };
    check_room(recipe.integers, integers);
    check_room(recipe.addresses, addresses);
    check_room(recipe.large_counts, large_counts);
    check_room(recipe.types, types);
    std::ranges::copy(recipe.integers, integers.begin());
    std::ranges::copy(recipe.addresses, addresses.begin());
    std::ranges::copy(recipe.large_counts, large_counts.begin());
    std::ranges::transform(recipe.types, types.begin(),
                           [](const Ref<Datatype>& part) { return open_handle(part.get()); });
}

void type_get_contents(const Datatype& type, int max_integers, int max_addresses, int max_datatypes, Span<int> integers,
                       Span<MPI_Aint> addresses, Span<MPI_Datatype> types) {
    require_small_recipe(type);
    type_get_contents(type, max_integers, max_addresses, 0, max_datatypes, integers, addresses, {}, types);
}

void type_get_value_index(Datatype& value, Datatype& index, HandleOut<Datatype> pair) {
    pair.set(find_pair_type(value, index));
}

void type_match_size(TypeClass type_class, int size, HandleOut<Datatype> result) {
    Datatype* type = sized_type(type_class, size);
    if (type == nullptr)
        fail(Err::arg, "size is {}, but no type of class {} has that many bytes", size, name_of(type_class));
    result.set(type);
}

}  // namespace
}  // namespace chorus::api

#include "generated/datatypes.inc"
