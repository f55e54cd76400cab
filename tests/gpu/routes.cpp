// Which way a GPU's data goes, and what that costs in calls and memory.
#include <sys/resource.h>
#include <unistd.h>

#include <list>

#include "gpu/device_array.hpp"
#include "one_sided/windows.hpp"

using namespace test;
using Counts = stand_in::Controls;

namespace {

/// How many copies of one, two and three dimensions the driver makes to pack and unpack one element.
void check_copies(MPI_Datatype type, int count, std::array<long, 3> expected) {
    const DeviceArray data(count, 0);
    const DeviceArray room(count, 1'000'000);
    const std::vector<int> host_data = data.read();
    std::vector<int> host_room = room.read();
    std::vector<int> packed(count);
    const auto copy_through_packed = [&](const void* from, void* to) {
        std::array<int, 2> positions{};
        MPI_Pack(from, 1, type, packed.data(), count * sizeof(int), &positions[0], MPI_COMM_WORLD);
        MPI_Unpack(packed.data(), positions[0], &positions[1], to, 1, type, MPI_COMM_WORLD);
    };
    Counts* counts = cuda().stand_in;
    for (int i = 0; counts != nullptr && i < 3; ++i) counts->copies[i] = 0;
    copy_through_packed(data.data(), room.data());
    copy_through_packed(host_data.data(), host_room.data());
    CHECK(room.read() == host_room);
    for (int i = 0; counts != nullptr && i < 3; ++i) CHECK_EQ(counts->copies[i].load(), expected[i]);
}

long most_memory_used() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
}

}  // namespace

CASE(every_kind_of_memory_goes_to_every_other) {
    constexpr std::array kinds{Memory::device, Memory::managed, Memory::pooled, Memory::virtual_memory, Memory::pinned};
    for (const int count : {5, 20'000}) {
        for (const Memory from : kinds) {
            for (const Memory to : kinds) {
                context = show(count) + " from " + show(static_cast<int>(from)) + " to " + show(static_cast<int>(to));
                const DeviceArray array(count, rank, rank == 0 ? from : to);
                const Growth direct(&Counts::bytes_between_devices);
                const Growth staged(&Counts::bytes_through_host);
                pass(array, array);
                CHECK(array.holds(0));
                const bool by_ipc = ranks_share_memory() && count > 5 && from == Memory::device && to != Memory::pinned;
                const long bytes = count * long{sizeof(int)};
                CHECK(direct.is(by_ipc && rank == 1 ? bytes : 0));
                CHECK(by_ipc || (rank == 0 ? from : to) == Memory::pinned ? staged.is(0) : staged.at_least(bytes));
            }
        }
    }
}

CASE(a_mapping_is_kept_and_serves_its_whole_allocation) {
    const DeviceArray data(long_count, 0);
    const DeviceArray room(long_count / 4);
    const Growth mappings(&Counts::mappings_made);
    const double began = MPI_Wtime();
    for (const int first : {0, 1001, long_count / 2}) {
        if (rank == 0) MPI_Send(data.data() + first, room.count, MPI_INT, 1, 0, MPI_COMM_WORLD);
        // The last is unexpected.
        if (rank == 1 && first > 1001) MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) pass(data, room);
        CHECK(rank == 0 || room.holds(first));
    }
    const bool may_have_expired = MPI_Wtime() - began >= 1;
    CHECK(may_have_expired || mappings.is(ranks_share_memory() ? rank : 0));
}

CASE(a_freed_address_that_is_reused_is_mapped_again) {
    const DeviceArray room(40'000);
    const int* last_address = nullptr;
    for (int round = 0; round < 4; ++round) {
        const DeviceArray data(room.count, 10 * round);
        CHECK(round == 0 || rank == 1 || cuda().stand_in == nullptr || data.data() == last_address);
        last_address = data.data();
        const Growth direct(&Counts::bytes_between_devices);
        pass(data, room);
        CHECK(rank == 0 || room.holds(10 * round));
        CHECK(direct.is(ranks_share_memory() ? rank * room.count * sizeof(int) : 0));
    }
}

CASE(mappings_are_bounded_in_number_and_closed_when_idle) {
    if (!ranks_share_memory() || started().stand_in == nullptr) return;
    std::list<DeviceArray> arrays;
    for (int i = 0; i < 70; ++i) {
        const DeviceArray& array = arrays.emplace_back(10'000, i * (1 - rank));
        pass(array, array);
        CHECK(array.holds(i) && cuda().stand_in->mappings_open <= 64);
    }
    CHECK(rank == 0 || cuda().stand_in->mappings_open > 0);
    for (int flag = 0; cuda().stand_in->mappings_open > 0; usleep(10'000))
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

CASE(where_ipc_is_refused_messages_are_staged_in_a_pipeline) {
    if (started().stand_in == nullptr) return;
    cuda().stand_in->refuses_ipc = true;
    const DeviceArray array(long_count, rank);
    const Growth staged(&Counts::bytes_through_host);
    const Growth overlapping(&Counts::overlapping_copies);
    const Growth pageable(&Counts::pageable_copies);
    pass(array, array);
    CHECK(array.holds(0) && staged.is(long_bytes) && overlapping.at_least(2) && pageable.is(0));
    cuda().stand_in->refuses_ipc = false;
}

CASE(a_message_to_oneself_stays_on_the_device) {
    const DeviceArray data(long_count, 5);
    const DeviceArray room(long_count);
    const Growth direct(&Counts::bytes_between_devices);
    MPI_Sendrecv(data.data(), long_count, MPI_INT, 0, 0, room.data(), long_count, MPI_INT, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    CHECK(room.holds(5) && direct.is(long_bytes));
}

/// The program's own copy to pooled memory may return before its data has arrived.
CASE(a_copy_between_devices_waits_for_the_programs_copies_to_either_side) {
    for (const bool from_pool : {true, false}) {
        const DeviceArray room(1000, 0, from_pool ? Memory::device : Memory::pooled);
        const DeviceArray data(1000, 5, from_pool ? Memory::pooled : Memory::device);
        MPI_Gather(data.data(), 1000, MPI_INT, room.data(), 1000, MPI_INT, 0, MPI_COMM_SELF);
        CHECK(room.holds(5));
    }
}

CASE(an_offer_can_be_cancelled) {
    const DeviceArray data(long_count);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    int cancelled = 0;
    MPI_Isend(data.data(), long_count, MPI_INT, other(), 9, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
}

CASE(staging_takes_the_same_memory_however_much_is_under_way) {
    constexpr int messages = 24;
    const DeviceArray data(long_count, rank, Memory::managed);
    std::list<DeviceArray> rooms;
    for (int i = 0; i < messages; ++i) rooms.emplace_back(long_count, 7, Memory::managed);
    swap_with_other(data, rooms.front());
    // Reading them makes them resident.
    for (const DeviceArray& room : rooms) CHECK(room.holds(&room == &rooms.front() ? other() : 7));
    const Growth pinned(&Counts::pinned_bytes);
    const long before = most_memory_used();
    std::vector<MPI_Request> requests;
    for (int i = 0; i < messages; ++i)
        MPI_Isend(data.data(), long_count, MPI_INT, other(), 0, MPI_COMM_WORLD, &requests.emplace_back());
    for (const DeviceArray& room : rooms)
        MPI_Irecv(room.data(), long_count, MPI_INT, other(), 0, MPI_COMM_WORLD, &requests.emplace_back());
    MPI_Waitall(2 * messages, requests.data(), MPI_STATUSES_IGNORE);
    [[maybe_unused]] const long grown = most_memory_used() - before;
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They keep what has been freed.
    CHECK(grown < messages * long_bytes / 2);
#endif
    CHECK(pinned.is(0) && (cuda().stand_in == nullptr || cuda().stand_in->pinned_bytes == 11 << 20));
    for (const DeviceArray& room : rooms) CHECK(room.holds(other()));
}

CASE(strided_types_take_few_copies) {
    const Type column([](MPI_Datatype* type) { MPI_Type_vector(1000, 2, 7, MPI_INT, type); });
    check_copies(column, 7000, {0, 2, 0});

    const Type block([](MPI_Datatype* type) {
        const std::array<int, 3> sizes{20, 30, 40};
        const std::array<int, 3> inner{10, 11, 12};
        const std::array<int, 3> starts{10, 19, 28};
        MPI_Type_create_subarray(3, sizes.data(), inner.data(), starts.data(), MPI_ORDER_C, MPI_INT, type);
    });
    check_copies(block, 20 * 30 * 40, {0, 0, 2});

    const Type members([](MPI_Datatype* type) {
        MPI_Type_indexed(3, std::array{1, 2, 3}.data(), std::array{0, 2, 6}.data(), MPI_INT, type);
    });
    const Type structs([&](MPI_Datatype* type) { MPI_Type_create_hvector(1000, 1, 10 * sizeof(int), members, type); });
    check_copies(structs, 10'000, {0, 6, 0});
}

CASE(a_strided_receive_is_one_copy_between_devices_if_the_driver_takes_its_pitch) {
    for (const int width : {128, 100}) {
        constexpr int rows = 200;
        const Type every_other([&](MPI_Datatype* type) { MPI_Type_vector(rows, width, 2 * width, MPI_INT, type); });
        const DeviceArray array(2 * rows * width, rank);
        const Growth direct(&Counts::bytes_between_devices);
        rank == 0 ? MPI_Send(array.data(), rows * width, MPI_INT, 1, 0, MPI_COMM_WORLD)
                  : MPI_Recv(array.data(), 1, every_other, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 0) continue;
        std::vector<int> expected = numbers_from(1, array.count);
        for (int i = 0; i < rows * width; ++i) expected[i / width * 2 * width + i % width] = i;
        CHECK(array.read() == expected);
        CHECK(direct.is(ranks_share_memory() && width == 128 ? rows * width * sizeof(int) : 0));
    }
}

CASE(one_datatype_may_join_allocations_and_host_memory) {
    constexpr int count = 128;  // On the stand-in, the first two are then adjacent.
    const std::array<DeviceArray, 3> arrays{DeviceArray(count, rank), DeviceArray(count, rank + count),
                                            DeviceArray(count, rank + 2 * count, Memory::managed)};
    std::vector<int> host = numbers_from(rank - count, count);
    const Type all([&](MPI_Datatype* type) {
        std::array<MPI_Aint, 4> addresses{};
        MPI_Get_address(host.data(), addresses.data());
        for (int i = 0; i < 3; ++i) MPI_Get_address(arrays[i].data(), &addresses[i + 1]);
        MPI_Type_create_hindexed_block(4, count, addresses.data(), MPI_INT, type);
    });
    MPI_Bcast(MPI_BOTTOM, 1, all, 0, MPI_COMM_WORLD);
    CHECK(host == numbers_from(-count, count));
    for (int i = 0; i < 3; ++i) CHECK(arrays[i].holds(i * count));
}

CASE(a_long_reduction_is_a_pipeline) {
    const DeviceArray in(long_count, 1);
    const DeviceArray inout(long_count, 2);
    const Growth overlapping(&Counts::overlapping_copies);
    const Growth staged(&Counts::bytes_through_host);
    MPI_Reduce_local(in.data(), inout.data(), long_count, MPI_INT, MPI_SUM);
    const std::vector<int> sums = inout.read();
    for (int i = 0; i < long_count; ++i) CHECK_EQ(sums[i], 3 + 2 * i);
    CHECK(overlapping.at_least(6) && staged.is(3 * long_bytes));
}
