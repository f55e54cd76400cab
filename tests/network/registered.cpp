// Long messages from and to memory that a network card cannot register, or must not remember.
#include <sys/mman.h>

#include <span>
#include <vector>

#include "support/cases.hpp"

using test::rank;

namespace {

constexpr int mebiword = 1024 * 1024;

/// Only every 509th word is filled in and checked, which is quick and still finds a piece that is out of place.
void fill_sparsely(std::span<int> words, int seed) {
    for (auto i = std::ssize(words) - 1; i >= 0; i -= 509) words[i] = seed + i;
}

void check_sparsely(std::span<const int> words, int seed) {
    for (auto i = std::ssize(words) - 1; i >= 0; i -= 509) CHECK_EQ(words[i], seed + i);
}

std::span<int> map_words(int count, void* at = nullptr) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (at != nullptr ? MAP_FIXED_NOREPLACE : 0);
    void* memory = mmap(at, count * sizeof(int), PROT_READ | PROT_WRITE, flags, -1, 0);
    CHECK(memory != MAP_FAILED);
    return {static_cast<int*>(memory), static_cast<std::size_t>(count)};
}

void unmap_words(std::span<int> words) { CHECK_EQ(munmap(words.data(), words.size_bytes()), 0); }

/// From rank 0, which has filled them, to rank 1.
void pass_words(std::span<int> words, int seed) {
    MPI_Bcast(words.data(), static_cast<int>(words.size()), MPI_INT, 0, MPI_COMM_WORLD);
    check_sparsely(words, seed);
}

}  // namespace

CASE(a_message_and_a_put_from_read_only_memory) {
    constexpr int count = 100'001;
    const std::span<int> words = map_words(count);
    if (rank == 0) {
        fill_sparsely(words, 7);
        CHECK_EQ(mprotect(words.data(), words.size_bytes(), PROT_READ), 0);
    }
    pass_words(words, 7);

    std::vector<int> target(count);
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(target.data(), count * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) MPI_Put(words.data(), count, MPI_INT, 1, 0, count, MPI_INT, window);
    MPI_Win_fence(0, window);
    if (rank == 1) check_sparsely(target, 7);
    MPI_Win_free(&window);
    unmap_words(words);
}

CASE(new_memory_at_an_address_that_has_been_used) {
    std::span<int> words = map_words(50'000);
    for (int round = 1; round <= 3; ++round) {
        if (rank == 0) fill_sparsely(words, round);
        pass_words(words, round);
        unmap_words(words);
        words = map_words(50'000, words.data());
    }
    unmap_words(words);
}

/// The first is longer than an RMA read, and together they are more than a low `ulimit -l` leaves room for.
CASE(many_at_once_received_backwards) {
    std::vector<std::vector<int>> messages{std::vector<int>(4 * mebiword + 3)};
    messages.resize(25, std::vector<int>(mebiword / 16));
    std::vector<MPI_Request> requests(messages.size());
    for (int tag = 0; rank == 0 && tag < std::ssize(messages); ++tag) {
        fill_sparsely(messages[tag], tag);
        MPI_Isend(messages[tag].data(), messages[tag].size(), MPI_INT, 1, tag, MPI_COMM_WORLD, &requests[tag]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int tag = std::ssize(messages) - 1; rank == 1 && tag >= 0; --tag)
        MPI_Irecv(messages[tag].data(), messages[tag].size(), MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[tag]);
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < std::ssize(messages); ++tag) check_sparsely(messages[tag], tag);
}

CASE(a_long_send_can_be_cancelled_and_its_memory_unmapped) {
    const std::span<int> words = map_words(50'000);
    if (rank == 0) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Issend(words.data(), words.size(), MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        MPI_Cancel(&request);
        MPI_Status status{};
        MPI_Wait(&request, &status);
        int cancelled = 0;
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(cancelled);
    }
    unmap_words(words);
    MPI_Barrier(MPI_COMM_WORLD);
}
