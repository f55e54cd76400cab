// Many things pending at once, in numbers at which a quadratic cost would never finish; and memory that stays level.
#include <malloc.h>
#include <unistd.h>

#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

constexpr int many = 200'000;

/// Large blocks are mapped by themselves, and are counted apart.
std::size_t heap_bytes() {
    const auto heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/// After a few rounds to warm up, the heap grows by less than a byte a round.
void check_level(auto round) {
    constexpr int rounds = 50'000;
    for (int i = 0; i < 1000; ++i) round(rounds + i);
    const std::size_t before = heap_bytes();
    for (int i = 0; i < rounds; ++i) round(i);
    CHECK(heap_bytes() < before + rounds);
}

MPI_Request partitioned(int* value, int tag) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) MPI_Psend_init(value, 1, 1, MPI_INT, 1, tag, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    if (rank == 1) MPI_Precv_init(value, 1, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    return request;
}

}  // namespace

CASE(many_nonblocking_collectives) {
    std::vector<int> sums(many);
    std::vector<MPI_Request> requests(many);
    for (int i = 0; i < many; ++i)
        MPI_Iallreduce(MPI_IN_PLACE, &(sums[i] = i), 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitall(many, requests.data(), MPI_STATUSES_IGNORE);
    for (int i = 0; i < many; ++i) CHECK_EQ(sums[i], i * size);
}

CASE(many_persistent_collectives) {
    std::vector<int> sums(many, 1);
    std::vector<MPI_Request> requests(many);
    for (int i = 0; i < many; ++i)
        MPI_Allreduce_init(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
    for (int round = 0; round < 2; ++round) {
        MPI_Startall(many, requests.data());
        MPI_Waitall(many, requests.data(), MPI_STATUSES_IGNORE);
    }
    for (MPI_Request& request : requests) MPI_Request_free(&request);
    CHECK_EQ(sums, std::vector(many, size * size));
}

CASE(many_partitioned_requests) {
    std::vector<int> values(many, -1);
    std::vector<MPI_Request> requests(many);
    for (int i = 0; i < many; ++i) requests[i] = partitioned(&values[i], 0);
    MPI_Startall(many, requests.data());
    for (int i = many - 1; rank == 0 && i >= 0; --i) {
        values[i] = i;
        MPI_Pready(0, requests[i]);
    }
    MPI_Waitall(many, requests.data(), MPI_STATUSES_IGNORE);
    for (MPI_Request& request : requests) MPI_Request_free(&request);
    for (int i = 0; i < many; ++i) CHECK_EQ(values[i], i);
}

CASE(tags_leave_nothing_behind) {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    check_level([&](int tag) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_create_group(MPI_COMM_WORLD, all, tag, &comm);
        MPI_Comm_free(&comm);
        MPI_Request request = partitioned(&tag, tag);
        MPI_Request_free(&request);
    });
    MPI_Group_free(&all);
}

CASE(an_automatic_buffer_drops_what_has_been_received) {
    constexpr int burst = 5000;
    std::vector<char> data(1 << 20);
    const int length = static_cast<int>(data.size());
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    if (rank == 1) usleep(100'000);
    for (int i = 0; i < burst + 300; ++i) {
        if (rank == 0) MPI_Bsend(data.data(), i < burst ? 1 : length, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        if (rank == 1) MPI_Recv(data.data(), length, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (i >= burst) MPI_Barrier(MPI_COMM_WORLD);
    }
    CHECK(heap_bytes() < 64 * data.size());
}
