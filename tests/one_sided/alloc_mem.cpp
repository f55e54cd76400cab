// Windows over memory from MPI_Alloc_mem, whose large blocks the other ranks of a machine can map.
#include <sys/resource.h>

#include <filesystem>

#include "one_sided/windows.hpp"

namespace test {
namespace {

constexpr int large = 100'000;

struct Block {
    explicit Block(int count) { MPI_Alloc_mem(count * MPI_Aint{sizeof(int)}, MPI_INFO_NULL, &data); }
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block() { MPI_Free_mem(data); }
    int* data = nullptr;
};

/// Adds to the last value of the next rank, and says whether that rank's memory could be loaded from.
bool next_is_mapped(int* data, int count) {
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create(data, count * MPI_Aint{sizeof(int)}, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    const int next = (rank + 1) % size;
    data[count - 1] = 100 * rank;
    MPI_Win_fence(0, win);
    MPI_Accumulate(&rank, 1, MPI_INT, next, count - 1, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(0, win);
    CHECK_EQ(data[count - 1], 100 * rank + (rank + size - 1) % size);

    MPI_Aint bytes = 0;
    int unit = 0;
    int* theirs = nullptr;
    MPI_Win_shared_query(win, next, &bytes, &unit, &theirs);
    if (theirs != nullptr) CHECK_EQ(theirs[count - 1], 100 * next + rank);
    MPI_Win_free(&win);
    return theirs != nullptr;
}

}  // namespace

CASE(large_blocks_are_mapped_whole_or_in_part) {
    const Block block(large);
    CHECK(next_is_mapped(block.data, large));
    CHECK(next_is_mapped(block.data + 20'001, 5));
}

CASE(small_blocks_and_other_memory_are_not) {
    const Block small(10);
    CHECK(!next_is_mapped(small.data, 10));
    const Block block(large);
    std::vector<int> plain(large);
    CHECK_EQ(next_is_mapped(rank == 1 ? plain.data() : block.data, large), rank != 0);
}

CASE(blocks_that_live_together_do_not_overlap) {
    for (int round = 1; round <= 8; ++round) {
        const Block first(large * round), second(large * (9 - round));
        std::fill_n(first.data, large * round, rank);
        std::fill_n(second.data, large * (9 - round), -1);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK_EQ(std::count(first.data, first.data + large * round, rank), large * round);
    }
}

/// A checkpoint takes time and memory in proportion to its length, holes and all.
CASE(the_shared_file_stays_short) {
    for (int round = 0; round < 1000; ++round) const Block block(5'000'000 + round);
    int found = 0;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
        if (read_symlink(entry).string().find("chorus-job") == std::string::npos) continue;
        CHECK(file_size(entry) < std::uintmax_t{1} << 30);
        ++found;
    }
    CHECK_EQ(found, 1);
}

CASE(a_limit_on_file_size_gives_private_memory) {
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit low{rlim_t{1} << 20, before.rlim_max};
    CHECK_EQ(setrlimit(RLIMIT_FSIZE, &low), 0);
    const Block block(50 * large);
    setrlimit(RLIMIT_FSIZE, &before);
    CHECK(!next_is_mapped(block.data, large));
}

CASE(a_block_is_freed_once) {
    const ErrorsReturn errors(MPI_COMM_SELF);
    void* block = nullptr;
    MPI_Alloc_mem(large, MPI_INFO_NULL, &block);
    CHECK_ERROR(MPI_Free_mem(static_cast<char*>(block) + 1), MPI_ERR_BASE, "not from MPI_Alloc_mem");
    CHECK_EQ(MPI_Free_mem(block), MPI_SUCCESS);
    CHECK_ERROR(MPI_Free_mem(block), MPI_ERR_BASE, "has been freed");
}

}  // namespace test
