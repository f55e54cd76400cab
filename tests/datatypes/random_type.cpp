#include "random_type.hpp"

#include <random>

namespace test {
namespace {

using Numbers = std::vector<MPI_Count>;

/// A constructor's arguments, as MPI_Type_get_contents has to return them.
struct Contents {
    int combiner = MPI_COMBINER_NAMED;
    std::vector<int> integers;
    std::vector<MPI_Aint> addresses;
    Numbers large_counts;
    std::vector<MPI_Datatype> types;
};

void free_if_derived(MPI_Datatype type) {
    MPI_Count unused = 0;
    int combiner = 0;
    MPI_Type_get_envelope_c(type, &unused, &unused, &unused, &unused, &combiner);
    if (combiner != MPI_COMBINER_NAMED) MPI_Type_free(&type);
}

Contents contents_of(MPI_Datatype type, bool large) {
    Contents got;
    MPI_Count counts[4] = {};
    int small[3] = {};
    if (large) {
        MPI_Type_get_envelope_c(type, &counts[0], &counts[1], &counts[2], &counts[3], &got.combiner);
    } else {
        MPI_Type_get_envelope(type, &small[0], &small[1], &small[2], &got.combiner);
    }
    got.integers.resize(counts[0] + small[0]);
    got.addresses.resize(counts[1] + small[1]);
    got.large_counts.resize(counts[2]);
    got.types.resize(counts[3] + small[2]);
    if (large) {
        MPI_Type_get_contents_c(type, counts[0], counts[1], counts[2], counts[3], got.integers.data(),
                                got.addresses.data(), got.large_counts.data(), got.types.data());
    } else {
        MPI_Type_get_contents(type, small[0], small[1], small[2], got.integers.data(), got.addresses.data(),
                              got.types.data());
    }
    return got;
}

class Dice {
public:
    explicit Dice(int seed) : random_(seed) {}

    int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
    Numbers several(int count, int least, int most) {
        Numbers numbers(count);
        for (MPI_Count& number : numbers) number = between(least, most);
        return numbers;
    }

private:
    std::mt19937 random_;
};

/// A `member` of a struct is now and then a bound marker.
RandomType any_type(Dice& dice, int depth, bool member);

/// Calls one constructor. `Count` is int for its plain form, and MPI_Count for its _c form.
template <class Count>
class Constructor {
public:
    Constructor(Dice& dice, int depth) : dice_(dice), depth_(depth) {}

    RandomType build() {
        switch (dice_.between(0, 12)) {
            case 0: contiguous(); break;
            case 1: vector(false); break;
            case 2: vector(true); break;
            case 3: indexed(false); break;
            case 4: indexed(true); break;
            case 5: indexed_block(false); break;
            case 6: indexed_block(true); break;
            case 7: resized(); break;
            case 8: duplicate(); break;
            case 9: subarray(); break;
            case 10: darray(); break;
            default: structure();
        }
        const Contents got = contents_of(made_.handle, large);
        CHECK_EQ(got.combiner, given_.combiner);
        CHECK(got.integers == given_.integers && got.addresses == given_.addresses);
        CHECK(got.large_counts == given_.large_counts && got.types == given_.types);
        for (MPI_Datatype type : got.types) free_if_derived(type);
        for (MPI_Datatype type : given_.types) free_if_derived(type);
        return made_;
    }

private:
    static constexpr bool large = sizeof(Count) > sizeof(int);

    template <class Plain, class Large>
    void call(int combiner, Plain plain, Large large_form, auto... arguments) {
        given_.combiner = combiner;
        if constexpr (large) {
            large_form(arguments..., &made_.handle);
        } else {
            plain(arguments..., &made_.handle);
        }
    }

    // Each of these notes an argument, in the order of the standard's tables, and returns it in the type for the call.
    RandomType old_type(bool member = false) {
        RandomType old = any_type(dice_, depth_ - 1, member);
        given_.types.push_back(old.handle);
        return old;
    }
    std::vector<int> integers(const Numbers& numbers) {
        given_.integers.insert(given_.integers.end(), numbers.begin(), numbers.end());
        return {numbers.begin(), numbers.end()};
    }
    Numbers addresses(const Numbers& numbers) {
        Numbers& list = large ? given_.large_counts : given_.addresses;
        list.insert(list.end(), numbers.begin(), numbers.end());
        return numbers;
    }
    std::vector<Count> counts(const Numbers& numbers) {
        large ? void(addresses(numbers)) : void(integers(numbers));
        return {numbers.begin(), numbers.end()};
    }
    Count count(int least, int most) { return counts({dice_.between(least, most)})[0]; }
    /// Now and then none, or more than a copy plan merges into its parent.
    Count block_count() { return dice_.between(0, 9) == 0 ? count(0, 12) : count(1, 3); }

    void contiguous() {
        const RandomType old = old_type();
        const Count length = count(0, 4);
        call(MPI_COMBINER_CONTIGUOUS, MPI_Type_contiguous, MPI_Type_contiguous_c, length, old.handle);
        made_.map.add(old.map, 0, length);
    }

    void vector(bool in_bytes) {
        const RandomType old = old_type();
        const Count blocks = block_count();
        const Count length = count(0, 3);
        const Count stride = in_bytes ? addresses({dice_.between(-40, 100)})[0] : count(-3, 5);
        in_bytes ? call(MPI_COMBINER_HVECTOR, MPI_Type_create_hvector, MPI_Type_create_hvector_c, blocks, length,
                        stride, old.handle)
                 : call(MPI_COMBINER_VECTOR, MPI_Type_vector, MPI_Type_vector_c, blocks, length, stride, old.handle);
        for (int i = 0; i < blocks; ++i) made_.map.add(old.map, i * stride * (in_bytes ? 1 : old.map.extent()), length);
    }

    void indexed(bool in_bytes) {
        const RandomType old = old_type();
        const Count blocks = block_count();
        const std::vector<Count> lengths = counts(dice_.several(blocks, 0, 3));
        const Numbers places = dice_.several(blocks, -4, in_bytes ? 90 : 12);
        in_bytes ? call(MPI_COMBINER_HINDEXED, MPI_Type_create_hindexed, MPI_Type_create_hindexed_c, blocks,
                        lengths.data(), addresses(places).data(), old.handle)
                 : call(MPI_COMBINER_INDEXED, MPI_Type_indexed, MPI_Type_indexed_c, blocks, lengths.data(),
                        counts(places).data(), old.handle);
        for (int i = 0; i < blocks; ++i)
            made_.map.add(old.map, places[i] * (in_bytes ? 1 : old.map.extent()), lengths[i]);
    }

    void indexed_block(bool in_bytes) {
        const RandomType old = old_type();
        const Count blocks = block_count();
        const Count length = count(0, 3);
        const Numbers places = dice_.several(blocks, -4, in_bytes ? 90 : 12);
        in_bytes ? call(MPI_COMBINER_HINDEXED_BLOCK, MPI_Type_create_hindexed_block, MPI_Type_create_hindexed_block_c,
                        blocks, length, addresses(places).data(), old.handle)
                 : call(MPI_COMBINER_INDEXED_BLOCK, MPI_Type_create_indexed_block, MPI_Type_create_indexed_block_c,
                        blocks, length, counts(places).data(), old.handle);
        for (const MPI_Count place : places) made_.map.add(old.map, place * (in_bytes ? 1 : old.map.extent()), length);
    }

    void structure() {
        const Count blocks = count(0, 4);
        const std::vector<Count> lengths = counts(dice_.several(blocks, 0, 2));
        const Numbers places = addresses(dice_.several(blocks, -10, 120));
        for (int i = 0; i < blocks; ++i) made_.map.add(old_type(true).map, places[i], lengths[i]);
        call(MPI_COMBINER_STRUCT, MPI_Type_create_struct, MPI_Type_create_struct_c, blocks, lengths.data(),
             places.data(), given_.types.data());
    }

    void resized() {
        const RandomType old = old_type();
        const Numbers bounds = addresses({dice_.between(-8, 8), dice_.between(-10, 50)});
        call(MPI_COMBINER_RESIZED, MPI_Type_create_resized, MPI_Type_create_resized_c, old.handle, bounds[0],
             bounds[1]);
        made_.map = {old.map.values, bounds[0], bounds[0] + bounds[1]};
    }

    void duplicate() {
        const RandomType old = old_type();
        call(MPI_COMBINER_DUP, MPI_Type_dup, MPI_Type_dup, old.handle);
        made_.map = old.map;
    }

    /// Takes those elements of an array whose index in every dimension is `chosen`, and returns the array's order.
    int take_from_array(const TypeMap& element, const std::vector<Count>& sizes, auto chosen) {
        const int order = integers({dice_.between(0, 1) == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN})[0];
        const int dimensions = static_cast<int>(sizes.size());
        MPI_Count total = 1;
        for (const Count size : sizes) total *= size;
        for (MPI_Count linear = 0; linear < total; ++linear) {
            bool taken = true;
            MPI_Count rest = linear;
            for (int fastest = 0; fastest < dimensions; ++fastest) {
                const int d = order == MPI_ORDER_C ? dimensions - 1 - fastest : fastest;
                taken = taken && chosen(d, rest % sizes[d]);
                rest /= sizes[d];
            }
            if (taken) made_.map.add(element, linear * element.extent());
        }
        made_.map.lower_marker = 0;
        made_.map.upper_marker = total * element.extent();
        return order;
    }

    void subarray() {
        const RandomType old = old_type();
        const int dimensions = integers({dice_.between(1, 3)})[0];
        const std::vector<Count> sizes = counts(dice_.several(dimensions, 1, 4));
        Numbers lengths;
        Numbers starts;
        for (const Count size : sizes) {
            lengths.push_back(dice_.between(1, size));
            starts.push_back(dice_.between(0, size - lengths.back()));
        }
        const std::vector<Count> given_lengths = counts(lengths);
        const std::vector<Count> given_starts = counts(starts);
        const int order = take_from_array(
            old.map, sizes, [&](int d, MPI_Count i) { return i >= starts[d] && i < starts[d] + lengths[d]; });
        call(MPI_COMBINER_SUBARRAY, MPI_Type_create_subarray, MPI_Type_create_subarray_c, dimensions, sizes.data(),
             given_lengths.data(), given_starts.data(), order, old.handle);
    }

    void darray() {
        const RandomType old = old_type();
        const Numbers whole = dice_.several(dice_.between(1, 2), 1, 9);
        const int dimensions = static_cast<int>(whole.size());
        Numbers ways, arguments, grid, blocks, place;
        int processes = 1;
        int own = 0;
        for (const MPI_Count size : whole) {
            constexpr int all_ways[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
            const int way = ways.emplace_back(all_ways[dice_.between(0, 2)]);
            const int parts = grid.emplace_back(way == MPI_DISTRIBUTE_NONE ? 1 : dice_.between(1, 3));
            const int extra = dice_.between(0, 2);
            blocks.push_back((way == MPI_DISTRIBUTE_CYCLIC ? 1 : (size + parts - 1) / parts) + extra);
            arguments.push_back(extra == 0 ? MPI_DISTRIBUTE_DFLT_DARG : blocks.back());
            own = own * parts + place.emplace_back(dice_.between(0, parts - 1));
            processes *= parts;
        }
        integers({processes, own, dimensions});
        const std::vector<Count> sizes = counts(whole);
        const std::vector<int> given[] = {integers(ways), integers(arguments), integers(grid)};
        const int order =
            take_from_array(old.map, sizes, [&](int d, MPI_Count i) { return i / blocks[d] % grid[d] == place[d]; });
        call(MPI_COMBINER_DARRAY, MPI_Type_create_darray, MPI_Type_create_darray_c, processes, own, dimensions,
             sizes.data(), given[0].data(), given[1].data(), given[2].data(), order, old.handle);
    }

    Dice& dice_;
    int depth_;
    Contents given_;
    RandomType made_{};
};

RandomType derived_type(Dice& dice, int depth) {
    return dice.between(0, 1) == 0 ? Constructor<int>(dice, depth).build()
                                   : Constructor<MPI_Count>(dice, depth).build();
}

RandomType any_type(Dice& dice, int depth, bool member) {
    if (member && dice.between(0, 4) == 0)
        return dice.between(0, 1) == 0 ? RandomType{MPI_LB, {.lower_marker = 0}}
                                       : RandomType{MPI_UB, {.upper_marker = 0}};
    if (depth > 0 && dice.between(0, 5) > 0) return derived_type(dice, depth);
    const RandomType leaves[] = {{MPI_CHAR, {{{0, 1}}, {}}},
                                 {MPI_SHORT, {{{0, 2}}, {}}},
                                 {MPI_INT, {{{0, 4}}, {}}},
                                 {MPI_DOUBLE, {{{0, 8}}, {}}},
                                 {MPI_SHORT_INT, {{{0, 2}, {4, 4}}, {}}},
                                 {MPI_DOUBLE_INT, {{{0, 8}, {8, 4}}, {}}}};
    return leaves[dice.between(0, 5)];
}

}  // namespace

RandomType random_type(int seed) {
    context = "seed " + show(seed);
    Dice dice(seed);
    RandomType type = derived_type(dice, 1 + seed % 4);
    MPI_Type_commit(&type.handle);
    return type;
}

}  // namespace test
