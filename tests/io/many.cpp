// Many requests on one file, many files at once, and many in a row.
#include <malloc.h>

#include <array>
#include <filesystem>
#include <numeric>

#include "scratch.hpp"

using namespace test;

CASE(pending_collectives_run_in_order_beside_shared_accesses) {
    constexpr int pairs = 500;
    ScratchFile scratch;
    MPI_File file = scratch.open();
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_seek_shared(file, size, MPI_SEEK_SET);
    std::vector<int> written(pairs);
    std::iota(written.begin(), written.end(), 0);
    std::vector<int> read(pairs, -1);
    std::vector<MPI_Request> requests(3 * pairs);
    if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);  // So all of the others' collectives are pending at once.
    for (int i = 0; i < pairs; ++i) {
        MPI_File_iwrite_at_all(file, rank, &written[i], 1, MPI_INT, &requests[3 * i]);
        MPI_File_iread_at_all(file, (rank + 1) % size, &read[i], 1, MPI_INT, &requests[3 * i + 1]);
        MPI_File_iwrite_shared(file, &rank, 1, MPI_INT, &requests[3 * i + 2]);
    }
    if (rank != 0) MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);  // A blocking call queues behind them.
    MPI_Waitall(3 * pairs, requests.data(), MPI_STATUSES_IGNORE);
    CHECK(read == written);
    CHECK_EQ(shared_position_of(file), size + pairs * size);
}

CASE(sibling_communicators_keep_their_shared_pointers_apart) {
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    int members = 0;
    MPI_Comm_size(half, &members);
    const ScratchFile scratch;
    const int bytes = 1 + rank % 2;
    for (int round = 0; round < 20; ++round) {
        std::array<MPI_File, 2> files{};
        for (MPI_File& file : files) {
            CHECK_EQ(MPI_File_open(half, scratch.path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file),
                     0);
            CHECK_EQ(MPI_File_set_atomicity(file, round % 2), MPI_SUCCESS);
        }
        MPI_File_write_shared(files[0], "ab", bytes, MPI_CHAR, MPI_STATUS_IGNORE);
        for (MPI_File file : files) MPI_File_write_ordered(file, "ab", bytes, MPI_CHAR, MPI_STATUS_IGNORE);
        CHECK_EQ(shared_position_of(files[0]), 2 * bytes * members);
        CHECK_EQ(shared_position_of(files[1]), bytes * members);
        for (MPI_File& file : files) MPI_File_close(&file);
    }
    MPI_Comm_free(&half);
}

CASE(opens_that_succeed_or_fail_keep_no_memory_and_no_descriptor) {
    constexpr int rounds = 300;
    ScratchFile scratch;
    const auto open_often = [&] {
        for (int round = 0; round < rounds; ++round) {
            const Hints senseless{{"cb_nodes", "many, " + std::to_string(MPI_Wtime())}};
            MPI_File_write_shared(scratch.open(MPI_MODE_CREATE | MPI_MODE_RDWR, senseless), "x", 1, MPI_CHAR,
                                  MPI_STATUS_IGNORE);
            scratch.close();
            const std::string path = scratch.path + (rank == size - 1 ? ".gone" : "");
            CHECK_ERROR(MPI_File_open(MPI_COMM_WORLD, path.c_str(), MPI_MODE_RDWR, MPI_INFO_NULL, &scratch.handle),
                        MPI_ERR_NO_SUCH_FILE, "data.gone");
        }
        return mallinfo2().uordblks;
    };
    const std::size_t warm = open_often();
    CHECK(open_often() < warm + 100 * rounds);
    for (std::error_code gone; const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
        CHECK(!std::filesystem::equivalent(entry, scratch.path, gone));
    CHECK_EQ(scratch.content(), std::string(size, 'x'));
}
