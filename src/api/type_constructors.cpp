// Datatype constructors.
#include "api/entry.hpp"
#include "datatype/constructors.hpp"

namespace chorus::api {
namespace {

using Pieces = Datatype::Pieces;
using Types = PoolVector<Ref<Datatype>>;

/// Records a constructor's arguments in the order that the standard gives for MPI_Type_get_contents.
class Recorder {
public:
    Recorder(Combiner combiner, bool large) : recipe_{.combiner = combiner}, large_(large) {}

    /// Each takes numbers and arrays. In a _c form, counts and addresses are recorded as large counts.
    Recorder& integers(const auto&... values) { return add(recipe_.integers, values...); }
    Recorder& counts(const auto&... values) { return large_ ? large_counts(values...) : integers(values...); }
    Recorder& addresses(const auto&... values) {
        return large_ ? large_counts(values...) : add(recipe_.addresses, values...);
    }

    void finish(const Ref<Datatype>& type, Types parts, HandleOut<Datatype> result) {
        recipe_.types = std::move(parts);
        type->recipe = std::move(recipe_);
        result.set(type);
    }

private:
    Recorder& large_counts(const auto&... values) { return add(recipe_.large_counts, values...); }

    template <class T>
    Recorder& add(PoolVector<T>& list, const auto&... values) {
        constexpr std::size_t usual = 16;  // Enough for a subarray, so that the list is allocated once.
        list.reserve(std::max(usual, (list.size() + ... + as_array(values).size())));
        (append(list, as_array(values)), ...);
        return *this;
    }

    /// With our allocator, insert() copies one value at a time.
    static void append(auto& list, auto values) {
        if (values.size() == 1) return list.push_back(values.front());
        list.resize(list.size() + values.size());
        std::copy_n(values.data(), values.size(), list.end() - values.size());
    }

    template <class Value>
    static auto as_array(const Value& value) {
        if constexpr (std::is_integral_v<Value>) {
            return std::span(&value, 1);
        } else {
            return value;
        }
    }

    Datatype::Recipe recipe_;
    bool large_;
};

/// The argument types do not always tell, because MPI_Aint and MPI_Count are the same type.
Recorder record(Combiner combiner) { return {combiner, std::string_view(Call::current()->name()).ends_with("_c")}; }

[[gnu::flatten]] void type_contiguous(Count count, Datatype& old, HandleOut<Datatype> result) {
    record(Combiner::contiguous).counts(count).finish(make<Datatype>(Pieces{{old, count}}), {old}, result);
}

[[gnu::flatten]] void type_vector(Count count, Count length, Count stride, Datatype& old, HandleOut<Datatype> result) {
    const Ref<Datatype> type = make<Datatype>(Pieces{{old, length, 0, count, checked_product(stride, old.extent())}});
    record(Combiner::vector).counts(count, length, stride).finish(type, {old}, result);
}

void type_create_hvector(Count count, Count length, Aint stride, Datatype& old, HandleOut<Datatype> result) {
    record(Combiner::hvector)
        .counts(count, length)
        .addresses(stride)
        .finish(make<Datatype>(Pieces{{old, length, 0, count, stride}}), {old}, result);
}

Count length_at(Count length, std::size_t /*index*/) { return length; }

template <class T>
Count length_at(Span<T> lengths, std::size_t index) {
    return not_negative(lengths[index], lengths.name_of(index), Err::count);
}

/// `lengths` is one for all blocks, or an array.
[[gnu::flatten]] void indexed(Combiner combiner, Count count, auto lengths, auto displacements, Datatype& old,
                              HandleOut<Datatype> result) {
    const bool in_bytes = combiner == Combiner::hindexed || combiner == Combiner::hindexed_block;
    Recorder recorder = record(combiner);
    recorder.counts(count, lengths);
    if (in_bytes) {
        recorder.addresses(displacements);
    } else {
        recorder.counts(displacements);
    }
    const Aint unit = in_bytes ? 1 : old.extent();
    const auto block_at = [=](Count i) {
        return Block{checked_product(displacements[i], unit), length_at(lengths, i)};
    };
    BlockList blocks(count, old.extent(), block_at, std::is_integral_v<decltype(lengths)>);
    recorder.finish(make<Datatype>(old, std::move(blocks)), {old}, result);
}

void type_indexed(auto&&... arguments) { indexed(Combiner::indexed, arguments...); }
void type_create_hindexed(auto&&... arguments) { indexed(Combiner::hindexed, arguments...); }
void type_create_indexed_block(auto&&... arguments) { indexed(Combiner::indexed_block, arguments...); }
void type_create_hindexed_block(auto&&... arguments) { indexed(Combiner::hindexed_block, arguments...); }

[[gnu::flatten]] void type_create_struct(Count count, auto lengths, auto displacements,
                                         Span<const MPI_Datatype> handles, HandleOut<Datatype> result) {
    Types types;
    Pieces pieces;
    types.reserve(handles.size());
    pieces.reserve(handles.size());
    for (std::size_t i = 0; i < handles.size(); ++i) {
        types.emplace_back(object<Datatype>(handles[i], handles.name_of(i)));
        pieces.emplace_back(*types.back(), length_at(lengths, i), displacements[i]);
    }
    record(Combiner::struct_)
        .counts(count, lengths)
        .addresses(displacements)
        .finish(make<Datatype>(std::move(pieces)), std::move(types), result);
}

void type_create_resized(Datatype& old, Aint lower, Aint extent, HandleOut<Datatype> result) {
    const Ref<Datatype> type = make<Datatype>(Pieces{{old}}, Datatype::Bounds{lower, checked_sum(lower, extent)});
    record(Combiner::resized).addresses(lower, extent).finish(type, {old}, result);
}

void type_dup(Datatype& old, HandleOut<Datatype> result) {
    result.set({});  // In case an attribute refuses to be copied.
    const Ref<Datatype> type = make<Datatype>(Pieces{{old}});
    if (old.committed()) type->commit();
    old.attributes.copy_to(old, type->attributes, *type);
    record(Combiner::dup).finish(type, {old}, result);
}

Count within(auto values, int index, Count least, Count most) {
    if (values[index] < least || values[index] > most) {
        const std::string range =
            most == std::numeric_limits<Count>::max() ? text("at least {}", least) : text("from {} to {}", least, most);
        fail(Err::arg, "{} is {}, but must be {}", values.name_of(index).spelled(), values[index], range);
    }
    return values[index];
}

Count positive(auto values, int index) { return within(values, index, 1, std::numeric_limits<Count>::max()); }

void require_dimensions(int count) {
    if (count == 0) fail(Err::arg, "ndims is 0, but an array has at least one dimension");
}

[[gnu::flatten]] void type_create_subarray(int dimensions, auto sizes, auto subsizes, auto starts, Order order,
                                           Datatype& old, HandleOut<Datatype> result) {
    require_dimensions(dimensions);
    PoolVector<Slice> slices;
    slices.reserve(dimensions);
    for (int d = 0; d < dimensions; ++d) {
        // The standard wants at least one element, but programs pass empty parts and the other MPIs take them.
        const Count size = positive(sizes, d);
        const Count length = within(subsizes, d, 0, size);
        slices.push_back({size, within(starts, d, 0, size - length), length, size});
    }
    record(Combiner::subarray)
        .integers(dimensions)
        .counts(sizes, subsizes, starts)
        .integers(Abi::from_core<Order>(static_cast<int>(order)))
        .finish(make_array_part(std::move(slices), order, old), {old}, result);
}

void type_create_darray(int size, int rank, int dimensions, auto sizes, Span<const int> distributions,
                        Span<const int> arguments, Span<const int> grid, Order order, Datatype& old,
                        HandleOut<Datatype> result) {
    require_dimensions(dimensions);
    checked_rank(Abi::to_core<RankFamily>(rank), "rank", std::max(size, 0), "the process grid", Err::arg);
    Count processes = 1;
    for (int d = 0; d < dimensions; ++d) processes = checked_product(processes, positive(grid, d));
    if (processes != size) fail(Err::arg, "size is {}, but array_of_psizes multiplies to {}", size, processes);

    PoolVector<Slice> slices;
    slices.reserve(dimensions);
    for (int d = 0; d < dimensions; ++d) {
        processes /= grid[d];
        const Count place = rank / processes % grid[d];
        const Count whole = positive(sizes, d);
        const Distribution distribution = Constant<Distribution>::in(distributions[d], distributions.name_of(d));
        if (distribution == Distribution::none) within(grid, d, 1, 1);
        const Count least = distribution == Distribution::cyclic ? 1 : divide_up(whole, grid[d]);
        const bool by_default = distribution == Distribution::none || arguments[d] == MPI_DISTRIBUTE_DFLT_DARG;
        const Count length = by_default ? least : within(arguments, d, least, std::numeric_limits<Count>::max());
        slices.push_back({whole, place * length, length, checked_product(length, grid[d])});
    }
    record(Combiner::darray)
        .integers(size, rank, dimensions)
        .counts(sizes)
        .integers(distributions, arguments, grid, Abi::from_core<Order>(static_cast<int>(order)))
        .finish(make_array_part(std::move(slices), order, old), {old}, result);
}

void type_create_f90_integer(int range, HandleOut<Datatype> result) {
    result.set(fortran_kind_type(TypeClass::integer, undefined, range));
}
void type_create_f90_real(int precision, int range, HandleOut<Datatype> result) {
    result.set(fortran_kind_type(TypeClass::real, precision, range));
}
void type_create_f90_complex(int precision, int range, HandleOut<Datatype> result) {
    result.set(fortran_kind_type(TypeClass::complex, precision, range));
}

}  // namespace
}  // namespace chorus::api

#include "generated/type_constructors.inc"
