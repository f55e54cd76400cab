// File pointers and atomic mode, where ranks race each other.
#include <sched.h>

#include <algorithm>
#include <filesystem>

#include "scratch.hpp"

using namespace test;

CASE(racing_shared_accesses_each_get_a_place_of_their_own) {
    constexpr int records = 100;
    ScratchFile scratch;
    MPI_File file = scratch.open();
    MPI_File_set_view(file, 3, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    for (int i = 0; i < records; ++i) {
        const int record[] = {rank * records + i, rank};
        MPI_File_write_shared(file, record, 2, MPI_INT, MPI_STATUS_IGNORE);
    }
    CHECK_EQ(shared_position_of(file), 2 * records * size);
    MPI_File_seek_shared(file, -2 * records * size, MPI_SEEK_CUR);
    std::vector<int> seen(records * size);
    for (int i = 0; i < records; ++i) {
        int record[2];
        MPI_File_read_shared(file, record, 2, MPI_INT, MPI_STATUS_IGNORE);
        CHECK_EQ(record[0] / records, record[1]);
        ++seen.at(record[0]);
    }
    MPI_Allreduce(MPI_IN_PLACE, seen.data(), records * size, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(std::ranges::count(seen, 1), records * size);
}

CASE(a_shared_write_in_atomic_mode_ends_while_the_others_compute) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    MPI_File_set_atomicity(file, 1);
    for (int writer = 0; writer < size; ++writer) {
        if (rank == writer) MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
        while (std::cmp_less_equal(std::filesystem::file_size(scratch.path), writer)) sched_yield();
    }
    CHECK_EQ(scratch.content(), std::string(size, 'x'));
}

CASE(appending_starts_both_pointers_at_the_end) {
    ScratchFile scratch;
    scratch.fill("start");
    MPI_File file = scratch.open(MPI_MODE_WRONLY | MPI_MODE_APPEND);
    CHECK_EQ(position_of(file), 5);
    CHECK_EQ(shared_position_of(file), 5);
    MPI_File_write_ordered(file, "+", rank == size - 1 ? 1 : 0, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_write_at_all(file, 0, "S", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_EQ(scratch.content(), "Start+");

    MPI_File_seek(file, -2, MPI_SEEK_CUR);
    MPI_File_seek_shared(file, -4, MPI_SEEK_END);
    scratch.errors_return();
    CHECK_ERROR(MPI_File_seek(file, -4, MPI_SEEK_CUR), MPI_ERR_ARG, "offset is -4");
    CHECK_ERROR(MPI_File_seek_shared(file, -3, MPI_SEEK_CUR), MPI_ERR_ARG, "offset is -3");
    if (size > 1) CHECK_ERROR(MPI_File_seek_shared(file, rank, MPI_SEEK_SET), MPI_ERR_NOT_SAME, "offset");
    CHECK_EQ(position_of(file), 3);
    CHECK_EQ(shared_position_of(file), 2);
}

CASE(a_sequential_file_moves_only_forwards) {
    ScratchFile scratch;
    MPI_File file = scratch.open(MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
    if (rank == size - 1) MPI_File_write_shared(file, "head", 4, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_CHAR, MPI_CHAR, "native", MPI_INFO_NULL);
    CHECK_EQ(shared_position_of(file), 0);
    const std::string digits = "0123456789";
    MPI_File_write_ordered(file, &digits.at(rank), 1, MPI_CHAR, MPI_STATUS_IGNORE);
    scratch.errors_return();
    CHECK_ERROR(MPI_File_seek_shared(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION, "MPI_MODE_SEQUENTIAL");
    CHECK_ERROR(MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_UNSUPPORTED_OPERATION, "shared");
    CHECK_EQ(scratch.content(), "head" + digits.substr(0, size));
}

CASE(atomic_accesses_with_holes_are_never_seen_in_part) {
    constexpr int blocks = 200;
    ScratchFile scratch;
    scratch.fill(std::string(2 * blocks, '.'));
    MPI_File file = scratch.open();
    MPI_File_set_view(file, 0, MPI_CHAR, make_type(MPI_Type_create_resized, MPI_CHAR, 0, 2), "native", MPI_INFO_NULL);
    int atomic = 1;
    MPI_File_get_atomicity(file, &atomic);
    CHECK_EQ(atomic, 0);
    MPI_File_set_atomicity(file, 7);
    MPI_File_get_atomicity(file, &atomic);
    CHECK_EQ(atomic, 1);
    for (int turn = 0; turn < 60; ++turn) {
        std::string memory(blocks, static_cast<char>(turn * size + rank));
        (turn % 4 == 0 ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, memory.data(), blocks, MPI_CHAR,
                                                                    MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, memory.data(), blocks, MPI_CHAR, MPI_STATUS_IGNORE);
        CHECK_EQ(std::ranges::count(memory, memory[0]), blocks);
    }
}
