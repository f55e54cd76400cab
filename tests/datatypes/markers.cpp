// MPI_LB and MPI_UB. The random datatypes take them through every constructor.
#include <array>

#include "io/scratch.hpp"

using namespace test;

namespace {

using Range = std::pair<MPI_Aint, MPI_Aint>;

Type struct_of(const std::vector<std::pair<MPI_Datatype, MPI_Aint>>& members) {
    const std::vector<int> lengths(members.size(), 1);
    std::vector<MPI_Datatype> types;
    std::vector<MPI_Aint> places;
    for (const auto& [type, place] : members) {
        types.push_back(type);
        places.push_back(place);
    }
    return make_type(MPI_Type_create_struct, static_cast<int>(members.size()), lengths.data(), places.data(),
                     types.data());
}

Range range_of(MPI_Datatype type, decltype(MPI_Type_get_extent) query = MPI_Type_get_extent) {
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    query(type, &lower, &extent);
    return {lower, lower + extent};
}

}  // namespace

CASE(markers_are_named_types_without_data) {
    for (const auto& [marker, expected] : {std::pair(MPI_LB, "MPI_LB"), {MPI_UB, "MPI_UB"}}) {
        std::array<char, MPI_MAX_OBJECT_NAME> name{};
        int number = -1;
        MPI_Type_get_name(marker, name.data(), &number);
        CHECK_EQ(std::string(name.data()), expected);
        MPI_Type_size(marker, &number);
        CHECK(number == 0 && range_of(marker) == Range(0, 0));
        int combiner = 0;
        MPI_Type_get_envelope(marker, &number, &number, &number, &combiner);
        CHECK_EQ(combiner, MPI_COMBINER_NAMED);
    }
}

CASE(markers_set_bounds_as_in_both_other_mpis) {
    const Type both = struct_of({{MPI_LB, -3}, {MPI_INT, 0}, {MPI_UB, 6}});
    CHECK(range_of(both) == Range(-3, 6) && range_of(both, MPI_Type_get_true_extent) == Range(0, 4));
    CHECK(range_of(make_type(MPI_Type_contiguous, 2, both.handle)) == Range(-3, 15));
    CHECK(range_of(make_type(MPI_Type_vector, 3, 2, -4, both.handle)) == Range(-75, 15));
    CHECK(range_of(make_type(MPI_Type_create_resized, both.handle, 0, 4)) == Range(0, 4));

    const Type unpadded = struct_of({{MPI_DOUBLE, 0}, {MPI_UB, 9}});
    CHECK(range_of(make_type(MPI_Type_contiguous, 3, unpadded.handle)) == Range(0, 27));
    CHECK(range_of(struct_of({{MPI_DOUBLE, 8}, {MPI_UB, 4}})) == Range(8, 4));
    CHECK(range_of(struct_of({{MPI_DOUBLE, 0}, {MPI_LB, 20}})) == Range(20, 8));
    CHECK(range_of(struct_of({{MPI_LB, 2}, {MPI_UB, 9}})) == Range(2, 9));
}

// Here MPICH differs from the standard and from Open MPI.
CASE(markers_are_sticky_and_the_outermost_counts) {
    const Type both = struct_of({{MPI_LB, -3}, {MPI_INT, 0}, {MPI_UB, 6}});
    CHECK(range_of(struct_of({{both, 0}, {MPI_DOUBLE, 40}})) == Range(-3, 6));
    CHECK(range_of(struct_of({{both, 0}, {MPI_UB, 2}, {MPI_LB, 1}})) == Range(-3, 6));
    CHECK(range_of(struct_of({{MPI_LB, -3}, {MPI_DOUBLE, 0}})) == Range(-3, 13));
}

CASE(markers_are_no_elements) {
    const Type spaced = struct_of({{MPI_LB, 0}, {MPI_INT, 0}, {MPI_INT, 4}, {MPI_UB, 12}});
    const std::array sent{1, 2, 3};
    std::array<int, 6> received{};
    MPI_Status status;
    MPI_Sendrecv(sent.data(), 3, MPI_INT, 0, 0, received.data(), 2, spaced, 0, 0, MPI_COMM_SELF, &status);
    int elements = 0;
    MPI_Get_elements(&status, spaced, &elements);
    CHECK(elements == 3 && received == (std::array{1, 2, 0, 3, 0, 0}));
}

CASE(markers_shape_a_view_in_each_representation) {
    for (const auto& [representation, bytes] : {std::pair("native", 8), {"external32", 4}}) {
        context = representation;
        ScratchFile file;
        file.open();
        const Type mine = struct_of({{MPI_LB, 0}, {MPI_LONG, 8 * rank}, {MPI_UB, 8 * size}});
        MPI_File_set_view(file.handle, 0, MPI_LONG, mine, representation, MPI_INFO_NULL);
        const std::array<long, 3> values{rank, size + rank, 2 * size + rank};
        MPI_File_write_all(file.handle, values.data(), 3, MPI_LONG, MPI_STATUS_IGNORE);
        MPI_Aint extent = 0;
        MPI_File_get_type_extent(file.handle, struct_of({{MPI_LB, -8}, {MPI_LONG, 0}}), &extent);
        CHECK_EQ(extent, 8 + bytes);
        file.close();
        const std::string content = file.content();
        CHECK_EQ(std::ssize(content), 8 * (3 * size - 1) + bytes);
        const int lowest_byte = bytes == 8 ? 0 : 3;
        for (int i = 0; i < 3 * size; ++i) CHECK_EQ(content[8 * i + lowest_byte], i);
    }
}

CASE(markers_space_the_target_of_an_accumulate) {
    std::array<int, 5> exposed{};
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create(exposed.data(), sizeof exposed, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    const std::array added{1, 2, 3};
    int old = 0;
    MPI_Win_fence(0, win);
    const Type spaced = struct_of({{MPI_INT, 0}, {MPI_UB, 8}});
    CHECK_EQ(MPI_Accumulate(added.data(), 3, MPI_INT, (rank + 1) % size, 0, 3, spaced, MPI_SUM, win), MPI_SUCCESS);
    CHECK_ERROR(MPI_Fetch_and_op(added.data(), &old, MPI_UB, rank, 0, MPI_SUM, win), MPI_ERR_TYPE, "holds no value");
    CHECK_ERROR(MPI_Compare_and_swap(&added[0], &added[1], &old, MPI_LB, rank, 0, win), MPI_ERR_TYPE, "holds no value");
    MPI_Win_fence(0, win);
    CHECK(exposed == (std::array{1, 0, 2, 0, 3}));
    MPI_Win_free(&win);
}

CASE(a_marker_alone_cannot_be_reduced_or_freed) {
    const ErrorsReturn world;
    const ErrorsReturn self(MPI_COMM_SELF);
    std::array<int, 2> values{};
    for (const MPI_Op op : {MPI_SUM, MPI_MAXLOC})
        CHECK_ERROR(MPI_Reduce_local(&values[0], &values[1], 1, MPI_UB, op), MPI_ERR_OP, "does not reduce MPI_UB");
    MPI_Datatype marker = MPI_LB;
    CHECK_ERROR(MPI_Type_free(&marker), MPI_ERR_TYPE, "MPI_LB, which is predefined");
}
