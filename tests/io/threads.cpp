// Threads that use one file, or a file each, at the same time.
#include <algorithm>
#include <array>
#include <thread>

#include "scratch.hpp"

using namespace test;

namespace {

constexpr int threads = 3;
constexpr int turns = 30;

const int level_set = thread_level = MPI_THREAD_MULTIPLE;

void on_each_thread(auto work) {
    std::array<std::jthread, threads> running;
    for (int thread = 0; thread < threads; ++thread) running[thread] = std::jthread(work, thread);
}

// A representation in which each char is one greater. Its callbacks give other threads time to come in.

int one_byte(MPI_Datatype /*type*/, MPI_Aint* extent, void* /*state*/) {
    std::this_thread::yield();
    *extent = 1;
    return MPI_SUCCESS;
}

template <bool writing>
int shift(void* memory, MPI_Datatype /*type*/, int count, void* filed, MPI_Offset position, void* /*state*/) {
    for (int i = 0; i < count; ++i) {
        char& own = static_cast<char*>(memory)[position + i];
        char& stored = static_cast<char*>(filed)[i];
        (writing ? stored : own) = static_cast<char>(writing ? own + 1 : stored - 1);
        std::this_thread::yield();
    }
    return MPI_SUCCESS;
}

}  // namespace

CASE(threads_share_the_shared_pointer) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    on_each_thread([&](int thread) {
        const char letter = static_cast<char>('a' + thread);
        for (int turn = 0; turn < turns; ++turn) MPI_File_write_shared(file, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);
    });
    const std::string content = scratch.content();
    for (int thread = 0; thread < threads; ++thread) CHECK_EQ(std::ranges::count(content, 'a' + thread), turns * size);
}

CASE(threads_write_and_read_long_parts_of_one_file) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    on_each_thread([&](int thread) {
        constexpr int bytes = 1'500'000;
        const MPI_Offset offset = MPI_Offset{rank * threads + thread} * bytes;
        for (int turn = 0; turn < turns; ++turn) {
            const std::string written(bytes, static_cast<char>(1 + turn * threads + thread));
            std::string read(bytes, '?');
            MPI_File_write_at(file, offset, written.data(), bytes, MPI_CHAR, MPI_STATUS_IGNORE);
            MPI_File_read_at(file, offset, read.data(), bytes, MPI_CHAR, MPI_STATUS_IGNORE);
            CHECK(read == written);
        }
    });
}

CASE(atomic_mode_keeps_threads_apart) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    MPI_File_set_view(file, 0, MPI_CHAR, make_type(MPI_Type_create_resized, MPI_CHAR, 0, 2), "native", MPI_INFO_NULL);
    MPI_File_set_atomicity(file, 1);
    on_each_thread([&](int thread) {
        for (int turn = 0; turn < turns; ++turn) {
            std::string memory(100, static_cast<char>(rank * threads + thread));
            MPI_File_write_at(file, 0, memory.data(), 100, MPI_CHAR, MPI_STATUS_IGNORE);
            MPI_File_read_at(file, 0, memory.data(), 100, MPI_CHAR, MPI_STATUS_IGNORE);
            CHECK_EQ(std::ranges::count(memory, memory[0]), 100);
        }
    });
}

CASE(threads_run_collectives_on_a_file_each) {
    std::array<ScratchFile, threads> scratches;
    for (ScratchFile& scratch : scratches) set_interleaved_view(scratch.open(), 4, 4 * size);
    on_each_thread([&](int thread) {
        for (int turn = 0; turn < turns; ++turn) {
            const std::array written{rank, thread, turn};
            std::array<int, 3> read{};
            MPI_File_write_at_all(scratches[thread].handle, 0, written.data(), 3, MPI_INT, MPI_STATUS_IGNORE);
            MPI_File_read_at_all(scratches[thread].handle, 0, read.data(), 3, MPI_INT, MPI_STATUS_IGNORE);
            CHECK(read == written);
        }
    });
}

CASE(threads_register_representations_and_convert_at_once) {
    std::array<ScratchFile, threads> scratches;
    for (ScratchFile& scratch : scratches) scratch.open();
    on_each_thread([&](int thread) {
        MPI_File file = scratches[thread].handle;
        for (int turn = 0; turn < 10; ++turn) {
            const std::string datarep = "shifted " + std::to_string(turn * threads + thread);
            CHECK_EQ(MPI_Register_datarep(datarep.c_str(), shift<false>, shift<true>, one_byte, nullptr), MPI_SUCCESS);
            MPI_File_set_view(file, 4 * rank, MPI_CHAR, MPI_CHAR, datarep.c_str(), MPI_INFO_NULL);
            const std::string written(4, static_cast<char>('a' + turn + thread));
            std::string read(4, '?');
            std::array<MPI_Request, 2> requests{};
            MPI_File_iwrite_at_all(file, 0, written.data(), 4, MPI_CHAR, requests.data());
            MPI_File_iread_at_all(file, 0, read.data(), 4, MPI_CHAR, &requests[1]);
            MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
            CHECK_EQ(read, written);
        }
    });
    for (int thread = 0; thread < threads; ++thread)
        CHECK_EQ(scratches[thread].content(), std::string(4 * size, static_cast<char>('k' + thread)));
}
