// Cases that use up rank 0's memory in small pieces, so that none is left even for the error message.
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

void allow_little_more() {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit limit{pages * getpagesize() + (4 << 20), RLIM_INFINITY};
    CHECK_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

void for_ever_on_rank_0(auto action) {
    if (rank != 0) return;
    allow_little_more();
    while (true) action();
}

}  // namespace

CASE(requests) {
    MPI_Request request;
    for_ever_on_rank_0([&] { MPI_Irecv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &request); });
}

CASE(communicators) {
    MPI_Comm comm;
    for_ever_on_rank_0([&] { MPI_Comm_dup(MPI_COMM_SELF, &comm); });
}

CASE(nothing_left) {
    static void* hoard = nullptr;
    MPI_Info info;
    for_ever_on_rank_0([&] {
        for (std::size_t bytes = 2048; bytes >= sizeof hoard; bytes -= sizeof hoard) {
            while (void* block = std::malloc(bytes)) hoard = new (block) void*(hoard);
        }
        MPI_Info_create(&info);
    });
}

CASE(early_messages) {
    const std::vector<char> bytes(100);
    if (rank == 0) allow_little_more();
    MPI_Barrier(MPI_COMM_WORLD);
    while (rank == 1) MPI_Send(bytes.data(), 100, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
}

CASE(recovery) {
    const ErrorsReturn errors_return;
    std::vector<MPI_Datatype> types;
    types.reserve(1 << 20);
    allow_little_more();
    for (int round = 0; round < 3; ++round) {
        int code = MPI_SUCCESS;
        while (code == MPI_SUCCESS) code = MPI_Type_vector(2, 1, 2, MPI_INT, &types.emplace_back());
        types.pop_back();
        for (; !types.empty(); types.pop_back()) CHECK_EQ(MPI_Type_free(&types.back()), MPI_SUCCESS);
        CHECK_ERROR(code, MPI_ERR_NO_MEM, "out of memory");
    }
}

CASE(aggregator) {
    const std::vector<char> bytes(32 << 20);
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "cb_nodes", "1");
    MPI_Info_set(hints, "cb_buffer_size", "1073741824");
    MPI_Info_set(hints, "romio_cb_write", "enable");
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "hog.data", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, hints,
                  &file);
    MPI_Info_free(&hints);
    if (rank == 0) allow_little_more();
    CHECK_ERROR(
        MPI_File_write_at_all(file, rank * bytes.size(), bytes.data(), bytes.size(), MPI_CHAR, MPI_STATUS_IGNORE),
        MPI_ERR_NO_MEM, "out of memory");
    MPI_File_close(&file);
}
