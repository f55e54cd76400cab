// Random datatypes, against their naive type maps.
#include <algorithm>

#include "random_type.hpp"

using namespace test;

namespace {

/// Memory for `count` elements of a type, with a byte to spare on each side.
class Elements {
public:
    Elements(const TypeMap& element, int count) {
        map.add(element, 0, count);
        places_ = map.bytes();
        origin_ = 1 - map.true_bounds().lower;
        memory.resize(map.true_bounds().upper + origin_ + 1);
    }

    void* base() { return reinterpret_cast<void*>(reinterpret_cast<MPI_Aint>(memory.data()) + origin_); }
    [[nodiscard]] int packed_size() const { return static_cast<int>(places_.size()); }

    Elements& fill() {
        for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = i % 251 + 1;
        return *this;
    }
    [[nodiscard]] Bytes packed() const {
        Bytes bytes;
        for (const MPI_Aint place : places_) bytes.push_back(memory[origin_ + place]);
        return bytes;
    }
    /// What zeroed memory holds once the first `size` of our packed bytes have been unpacked into it.
    [[nodiscard]] Bytes after_receiving(int size) const {
        Bytes result(memory.size());
        for (int i = 0; i < size; ++i) result[origin_ + places_[i]] = memory[origin_ + places_[i]];
        return result;
    }

    TypeMap map;
    Bytes memory;

private:
    std::vector<MPI_Aint> places_;
    MPI_Aint origin_;
};

void for_random_types(int first_seed, int count, void (*check)(MPI_Datatype, const TypeMap&, int seed)) {
    for (int seed = first_seed; seed < first_seed + count; ++seed) {
        RandomType type = random_type(seed);
        check(type.handle, type.map, seed);
        MPI_Type_free(&type.handle);
    }
}

/// How many values the first `bytes` packed bytes hold.
int values_in(const TypeMap& map, int bytes) {
    int count = 0;
    while (bytes > 0) bytes -= map.values[count++].size;
    return bytes == 0 ? count : MPI_UNDEFINED;
}

}  // namespace

CASE(random_types_have_the_right_bounds) {
    for_random_types(0, 3000, [](MPI_Datatype type, const TypeMap& map, int seed) {
        const int form = seed % 3;
        int size = 0;
        MPI_Count large_size = 0;
        MPI_Aint lower = 0;
        MPI_Aint extent = 0;
        MPI_Type_size(type, &size);
        (form == 0 ? MPI_Type_size_c : MPI_Type_size_x)(type, &large_size);
        CHECK(size == map.size() && large_size == size);
        (form == 0   ? MPI_Type_get_extent
         : form == 1 ? MPI_Type_get_extent_c
                     : MPI_Type_get_extent_x)(type, &lower, &extent);
        CHECK_EQ(lower, map.bounds().lower);
        CHECK_EQ(extent, map.extent());
        (form == 0   ? MPI_Type_get_true_extent
         : form == 1 ? MPI_Type_get_true_extent_c
                     : MPI_Type_get_true_extent_x)(type, &lower, &extent);
        CHECK_EQ(lower, map.true_bounds().lower);
        CHECK_EQ(lower + extent, map.true_bounds().upper);
    });
}

CASE(random_types_pack_and_unpack) {
    for_random_types(10'000, 1500, [](MPI_Datatype type, const TypeMap& map, int seed) {
        const auto check = [&]<class Count>(Count count, auto pack_size, auto pack, auto unpack) {
            Elements out(map, count);
            Elements in = out;
            Count size = 0;
            Count position = 0;
            pack_size(count, type, MPI_COMM_WORLD, &size);
            CHECK_EQ(size, out.packed_size());
            Bytes packed(size);
            pack(out.fill().base(), count, type, packed.data(), size, &position, MPI_COMM_WORLD);
            CHECK(position == size && packed == out.packed());
            unpack(packed.data(), size, &(position = 0), in.base(), count, type, MPI_COMM_WORLD);
            CHECK(position == size && in.memory == out.after_receiving(size));
        };
        seed % 2 == 0 ? check(1, MPI_Pack_size, MPI_Pack, MPI_Unpack)
                      : check(MPI_Count{3}, MPI_Pack_size_c, MPI_Pack_c, MPI_Unpack_c);
    });
}

CASE(random_types_go_through_external32) {
    for_random_types(20'000, 500, [](MPI_Datatype type, const TypeMap& map, int seed) {
        const bool large = seed % 8 < 4;
        Elements out(map, 2);
        Elements in = out;
        Bytes big_endian = out.fill().packed();
        auto next = big_endian.begin();
        for (const TypeMap::Value& value : out.map.values) {
            std::reverse(next, next + value.size);
            next += value.size;
        }

        MPI_Aint size = 0;
        MPI_Aint position = 0;
        large ? MPI_Pack_external_size_c("external32", 2, type, &size)
              : MPI_Pack_external_size("external32", 2, type, &size);
        Bytes packed(size);
        large ? MPI_Pack_external_c("external32", out.base(), 2, type, packed.data(), size, &position)
              : MPI_Pack_external("external32", out.base(), 2, type, packed.data(), size, &position);
        CHECK(std::exchange(position, 0) == size && packed == big_endian);
        large ? MPI_Unpack_external_c("external32", packed.data(), size, &position, in.base(), 2, type)
              : MPI_Unpack_external("external32", packed.data(), size, &position, in.base(), 2, type);
        CHECK(position == size && in.memory == out.after_receiving(out.packed_size()));
    });
}

CASE(random_types_receive_messages_that_end_at_any_byte) {
    for_random_types(30'000, 300, [](MPI_Datatype type, const TypeMap& map, int /*seed*/) {
        Elements out(map, 2);
        Elements in = out;
        const Bytes packed = out.fill().packed();
        for (int cut = 0; cut <= out.packed_size(); cut += 1 + out.packed_size() / 60) {
            MPI_Status status;
            std::ranges::fill(in.memory, 0);
            MPI_Sendrecv(packed.data(), cut, MPI_PACKED, 0, 0, in.base(), 2, type, 0, 0, MPI_COMM_SELF, &status);
            CHECK(in.memory == out.after_receiving(cut));

            int count = 0;
            MPI_Count large[2] = {};
            MPI_Get_count(&status, type, &count);
            CHECK_EQ(count, cut == 0 ? 0 : cut % map.size() == 0 ? cut / map.size() : MPI_UNDEFINED);
            MPI_Get_elements(&status, type, &count);
            MPI_Get_elements_c(&status, type, &large[0]);
            MPI_Get_elements_x(&status, type, &large[1]);
            CHECK(count == values_in(out.map, cut) && large[0] == count && large[1] == count);
            if (count == MPI_UNDEFINED) continue;
            MPI_Status_set_elements(&status, type, count);
            MPI_Get_count(&status, MPI_BYTE, &count);
            CHECK_EQ(count, cut);
        }
    });
}

CASE(random_types_travel) {
    for_random_types(40'000, 100, [](MPI_Datatype type, const TypeMap& map, int /*seed*/) {
        const int count = static_cast<int>(1 + 20'000 / (map.size() + 1));
        Elements out(map, count);
        Elements in = out;
        MPI_Sendrecv(out.fill().base(), count, type, (rank + 1) % size, 0, in.base(), count, type, MPI_ANY_SOURCE, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(in.memory == out.after_receiving(out.packed_size()));
    });
}
