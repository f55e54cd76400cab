// Datatypes of very many levels, used in every way on a thread with a small stack. A recursion over one overflows that,
// and time that is exponential in the levels never ends.
#include <pthread.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "io/scratch.hpp"

using namespace test;

namespace {

constexpr int levels = 30'000;
const bool wants_threads = (thread_level = MPI_THREAD_SERIALIZED) != 0;

void on_small_stack(void (*run)()) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    const auto start = [](void* function) -> void* {
        reinterpret_cast<void (*)()>(function)();
        return nullptr;
    };
    pthread_t thread{};
    CHECK_EQ(pthread_create(&thread, &attributes, start, reinterpret_cast<void*>(run)), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

/// Applies step(previous, level, &next) so many times, from MPI_INT on. Only the last keeps a handle.
Type grown(int times, auto step) {
    return make_type([&](MPI_Datatype* type) {
        MPI_Type_dup(MPI_INT, type);
        for (int level = 0; level < times; ++level) {
            MPI_Datatype previous = *type;
            step(previous, level, type);
            MPI_Type_free(&previous);
        }
    });
}

void join(MPI_Datatype first, MPI_Datatype second, MPI_Aint distance, MPI_Datatype* both) {
    MPI_Type_create_struct(2, std::array{1, 1}.data(), std::array<MPI_Aint, 2>{0, distance}.data(),
                           std::array{first, second}.data(), both);
}

/// `count` elements of `type` are the ints at `places` in an array, which ascend.
class Trial {
public:
    Trial(MPI_Datatype type, int count, std::vector<int> places)
        : type_(type), count_(count), values_(static_cast<int>(places.size())), places_(std::move(places)) {
        numbered_.resize(places_.back() + 1);
        std::iota(numbered_.begin(), numbered_.end(), 0);
    }

    void run() const {
        messages();
        external32();
        window();
        for (const char* representation : {"native", "external32"}) file(representation);
    }

private:
    /// An array with only the first `values` of the places filled in.
    [[nodiscard]] std::vector<int> sparse(int values) const {
        std::vector<int> array(numbered_.size());
        for (int i = 0; i < values; ++i) array[places_[i]] = places_[i];
        return array;
    }

    void check_elements(const MPI_Status& status, int expected) const {
        int elements = 0;
        MPI_Get_elements(&status, type_, &elements);
        CHECK_EQ(elements, expected);
    }

    void messages() const {
        const int right = (rank + 1) % size;
        const int left = (rank + size - 1) % size;
        std::vector<int> packed(values_);
        MPI_Status status;
        MPI_Sendrecv(numbered_.data(), count_, type_, right, 0, packed.data(), values_, MPI_INT, left, 0,
                     MPI_COMM_WORLD, &status);
        CHECK(packed == places_);
        for (const int values : {1, values_ / 3, values_}) {
            std::vector<int> array = sparse(0);
            MPI_Sendrecv(places_.data(), values, MPI_INT, right, 0, array.data(), count_, type_, left, 0,
                         MPI_COMM_WORLD, &status);
            CHECK(array == sparse(values));
            check_elements(status, values);
            MPI_Status_set_elements(&status, type_, values);
            CHECK_EQ(count_in(status, MPI_INT), values);
        }
        std::vector<int> array = rank == 0 ? sparse(values_) : sparse(0);
        MPI_Bcast(array.data(), count_, type_, 0, MPI_COMM_WORLD);
        CHECK(array == sparse(values_));
    }

    void external32() const {
        std::vector<int> packed(values_);
        const MPI_Aint bytes = MPI_Aint{4} * values_;
        MPI_Aint position = 0;
        MPI_Pack_external("external32", numbered_.data(), count_, type_, packed.data(), bytes, &position);
        CHECK(
            std::ranges::equal(packed, places_, {}, [](int big) { return static_cast<int>(__builtin_bswap32(big)); }));
        std::vector<int> array = sparse(0);
        position = 0;
        MPI_Unpack_external("external32", packed.data(), bytes, &position, array.data(), count_, type_);
        CHECK(array == sparse(values_));
    }

    void window() const {
        std::vector<int> array = sparse(0);
        MPI_Win win = MPI_WIN_NULL;
        MPI_Win_create(array.data(), 4 * std::ssize(array), 4, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        MPI_Win_fence(0, win);
        MPI_Accumulate(numbered_.data(), count_, type_, (rank + 1) % size, 0, count_, type_, MPI_SUM, win);
        MPI_Win_fence(0, win);
        CHECK(array == sparse(values_));
        MPI_Win_free(&win);
    }

    /// The read meets the end of the file inside the datatype.
    void file(const char* representation) const {
        ScratchFile scratch;
        MPI_File file = scratch.open();
        MPI_File_set_view(file, 0, MPI_INT, type_, representation, MPI_INFO_NULL);
        const int values = values_ / 2;
        MPI_File_write_all(file, places_.data(), rank == 0 ? values : 0, MPI_INT, MPI_STATUS_IGNORE);
        scratch.close();
        CHECK_EQ(std::ssize(scratch.content()), 4 * (places_[values - 1] + 1));

        file = scratch.open();
        MPI_File_set_view(file, 0, MPI_INT, type_, representation, MPI_INFO_NULL);
        std::vector<int> array = sparse(0);
        MPI_Status status;
        MPI_File_read(file, array.data(), count_, type_, &status);
        check_elements(status, values);
        CHECK(array == sparse(values));
        scratch.close();
    }

    MPI_Datatype type_;
    int count_;
    int values_;
    std::vector<int> places_;
    std::vector<int> numbered_;
};

/// The gaps vary, so that no stride describes them.
std::vector<int> uneven_places(int count) {
    std::vector<int> places(count);
    for (int i = 1; i < count; ++i) places[i] = places[i - 1] + 2 + i % 3;
    return places;
}

}  // namespace

CASE(a_struct_extended_at_its_end) {
    on_small_stack([] {
        const std::vector<int> places = uneven_places(levels + 1);
        const Type type = grown(levels, [&](MPI_Datatype previous, int level, MPI_Datatype* next) {
            join(previous, MPI_INT, MPI_Aint{4} * places[level + 1], next);
            MPI_Type_commit(next);
        });
        Trial(type, 1, places).run();
    });
}

CASE(a_struct_extended_at_its_start) {
    on_small_stack([] {
        const std::vector<int> places = uneven_places(levels + 1);
        const Type type = grown(levels, [&](MPI_Datatype previous, int level, MPI_Datatype* next) {
            join(MPI_INT, previous, MPI_Aint{4} * (places[levels - level] - places[levels - level - 1]), next);
        });
        Trial(type, 1, places).run();
    });
}

CASE(a_chain_of_duplicates_and_resizes_in_a_long_array) {
    on_small_stack([] {
        const Type chain = grown(100'000, [](MPI_Datatype previous, int level, MPI_Datatype* next) {
            level % 2 == 0 ? MPI_Type_dup(previous, next) : MPI_Type_create_resized(previous, 0, 8, next);
        });
        const Type pair = make_type(join, chain.handle, chain.handle, 8);
        std::vector<int> places(200'000);
        for (int place = 0; int& next : places) next = std::exchange(place, place + 2);
        Trial(pair, 100'000, places).run();
    });
}

CASE(an_array_of_very_many_dimensions) {
    on_small_stack([] {
        std::vector<int> sizes(levels, 1);
        const std::vector<int> ones = sizes;
        const std::vector<int> zeroes(levels);
        sizes.back() = 2;
        const Type type =
            make_type(MPI_Type_create_subarray, levels, sizes.data(), ones.data(), zeroes.data(), MPI_ORDER_C, MPI_INT);
        Trial(type, 4, {0, 2, 4, 6}).run();
    });
}

// Each level holds the one before it twice, with an int between them. Only the first few values can ever be moved.
CASE(the_same_part_twice_at_each_level) {
    on_small_stack([] {
        constexpr int doublings = 50;
        const Type type = grown(doublings, [](MPI_Datatype previous, int /*level*/, MPI_Datatype* next) {
            MPI_Aint extent = 0;
            MPI_Type_extent(previous, &extent);
            MPI_Type_create_struct(3, std::array{1, 1, 1}.data(),
                                   std::array<MPI_Aint, 3>{0, extent + 4, extent + 16}.data(),
                                   std::array{previous, MPI_INT, previous}.data(), next);
        });
        MPI_Aint bytes = 0;
        MPI_Pack_external_size("external32", 1, type, &bytes);
        CHECK_EQ(bytes, 4 * ((MPI_Aint{2} << doublings) - 1));

        for (const char* representation : {"native", "external32"}) {
            ScratchFile scratch;
            MPI_File_set_view(scratch.open(), 0, MPI_INT, type, representation, MPI_INFO_NULL);
            MPI_Offset offset = 0;
            MPI_File_get_byte_offset(scratch.handle, bytes / 4 - 1, &offset);
            MPI_Aint upper = 0;
            MPI_Type_ub(type, &upper);
            CHECK_EQ(offset, upper - 4);
            scratch.close();
        }
    });
}
