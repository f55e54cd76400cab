// Accesses with the datatypes, sizes and windows that a random choice would miss.
#include <unistd.h>

#include <array>
#include <cstring>
#include <span>

#include "one_sided/windows.hpp"

namespace test {
namespace {

/// Enough pairs for several frames. Their padding is no part of them, and stays as it is.
template <class Value>
void check_pairs(MPI_Datatype pair_type) {
    struct Pair {
        Value value;
        int index;
    };
    constexpr int count = 3001;
    for (const int flavor : flavors) {
        const Window<Pair> window(flavor, count);
        std::vector<Pair> own(count), before(count), expected(count);
        std::memset(window.data, 0x5a, count * sizeof(Pair));
        std::memset(expected.data(), 0x5a, count * sizeof(Pair));
        for (int i = 0; i < count; ++i) {
            own[i] = {static_cast<Value>((i + rank) % size), rank};
            window[i].value = -1;
            window[i].index = -1;
        }
        const Type all([&](MPI_Datatype* made) { MPI_Type_contiguous(count, pair_type, made); });
        MPI_Win_fence(0, window);
        MPI_Accumulate(own.data(), count, pair_type, 0, window.at(0), 1, all, MPI_MAXLOC, window);
        MPI_Win_fence(0, window);
        MPI_Get_accumulate(nullptr, 0, MPI_DATATYPE_NULL, before.data(), 1, all, 0, window.at(0), count, pair_type,
                           MPI_NO_OP, window);
        MPI_Win_fence(0, window);
        for (int i = 0; i < count; ++i) {
            CHECK(before[i].value == static_cast<Value>(size - 1));
            CHECK_EQ(before[i].index, size - 1 - i % size);
            std::memcpy(&expected[i].value, &window[i].value, sizeof(Value));
            expected[i].index = window[i].index;
        }
        CHECK(std::ranges::equal(std::as_bytes(std::span(window.data, count)), std::as_bytes(std::span(expected))));
    }
}

}  // namespace

CASE(maxloc_on_padded_pairs) {
    check_pairs<short>(MPI_SHORT_INT);
    check_pairs<double>(MPI_DOUBLE_INT);
    check_pairs<long double>(MPI_LONG_DOUBLE_INT);
}

CASE(types_with_an_offset_or_a_negative_extent) {
    for (const int flavor : flavors) {
        const Window window(flavor, 4);
        const int values[] = {9, 1, 2, 3};
        const int three = 3;
        MPI_Aint address = 0;
        MPI_Get_address(&values[1], &address);
        const Type absolute([&](MPI_Datatype* made) { MPI_Type_create_hindexed(1, &three, &address, MPI_INT, made); });
        const Type backwards([](MPI_Datatype* made) { MPI_Type_create_resized(MPI_INT, 0, -4, made); });
        MPI_Win_fence(0, window);
        MPI_Put(MPI_BOTTOM, 1, absolute, window.right(), window.at(window.right(), 2), 3, backwards, window);
        MPI_Win_fence(0, window);
        MPI_Accumulate(MPI_BOTTOM, 1, absolute, window.right(), window.at(window.right(), 1), 3, MPI_INT, MPI_SUM,
                       window);
        MPI_Win_fence(0, window);
        CHECK(std::ranges::equal(std::vector{3, 3, 3, 3}, std::vector(window.data, window.data + 4)));
    }
}

CASE(long_transfers) {
    constexpr int count = 600'000;
    for (const int flavor : {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC}) {
        const Window window(flavor, count);
        std::vector<int> sent(count), fetched(count);
        std::iota(sent.begin(), sent.end(), rank);
        const int to = window.right();
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, to, 0, window);
        MPI_Put(sent.data(), count, MPI_INT, to, window.at(to), count, MPI_INT, window);
        MPI_Win_flush(to, window);
        MPI_Get(fetched.data(), count, MPI_INT, to, window.at(to), count, MPI_INT, window);
        MPI_Win_unlock(to, window);
        CHECK(fetched == sent);
    }
}

// From the second flush on, one that fits a frame asks for its own answer.
CASE(lone_accumulates_are_complete_after_their_flushes) {
    constexpr int longest = 4097;
    for (const int flavor : {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_DYNAMIC}) {
        const Window window(flavor, longest);
        const int to = window.right();
        std::vector<int> expected(longest);
        MPI_Win_lock_all(0, window);
        for (int round = 1; round <= 4; ++round) {
            for (const int count : {1, 8, 9, 2048, 4096, longest}) {
                std::vector<int> added(count, round);
                MPI_Accumulate(added.data(), count, MPI_INT, to, window.at(to), count, MPI_INT, MPI_SUM, window);
                if (round % 2 == 0) MPI_Win_flush_local(to, window);
                if (round % 2 == 0) added.assign(count, -1);
                MPI_Win_flush(to, window);
                for (int i = 0; i < count; ++i) expected[i] += round;
                MPI_Barrier(MPI_COMM_WORLD);
                MPI_Win_sync(window);
                CHECK(std::equal(expected.begin(), expected.end(), window.data));
                MPI_Barrier(MPI_COMM_WORLD);
            }
        }
        MPI_Win_unlock_all(window);
    }
}

CASE(more_accesses_than_may_be_unfinished) {
    constexpr int count = 10'000;
    const Window window(MPI_WIN_FLAVOR_CREATE, 1);
    std::vector<int> fetched(count), in_order(count);
    const int one = 1;
    MPI_Win_fence(0, window);
    for (int& old : fetched) MPI_Fetch_and_op(&one, &old, MPI_INT, window.right(), 0, MPI_SUM, window);
    MPI_Win_fence(0, window);
    std::iota(in_order.begin(), in_order.end(), 0);
    CHECK(fetched == in_order);
}

CASE(a_large_attachment_that_holds_small_ones) {
    std::vector<int> memory(100);
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_attach(win, memory.data(), 100 * sizeof(int));
    for (int i = 2; i < 100; i += 2) MPI_Win_attach(win, &memory[i], sizeof(int));
    const auto put_at = [&](int index) {
        MPI_Aint address = 0;
        MPI_Get_address(&memory[index], &address);
        return MPI_Put(&index, 1, MPI_INT, rank, address, 1, MPI_INT, win);
    };
    MPI_Win_lock_all(0, win);
    CHECK_EQ(put_at(99), MPI_SUCCESS);
    MPI_Win_detach(win, memory.data());
    CHECK_EQ(put_at(98), MPI_SUCCESS);
    CHECK_ERROR(put_at(97), MPI_ERR_RMA_RANGE, "attached");
    MPI_Win_unlock_all(win);
    CHECK(memory[97] == 0 && memory[98] == 98 && memory[99] == 99);
    MPI_Win_free(&win);
}

CASE(accumulating_a_type_whose_parts_share_a_part) {
    const Type two([](MPI_Datatype* made) { MPI_Type_contiguous(2, MPI_INT, made); });
    const Type four([&](MPI_Datatype* made) { MPI_Type_contiguous(2, two, made); });
    const Type all([&](MPI_Datatype* made) {
        const int lengths[] = {1, 1, 1, 1};
        const MPI_Aint places[] = {0, 8, 24, 28};
        const MPI_Datatype parts[] = {two, four, MPI_INT, two};
        MPI_Type_create_struct(4, lengths, places, parts, made);
    });
    const Window window(MPI_WIN_FLAVOR_ALLOCATE, 9);
    const std::vector<int> ones(9, 1);
    MPI_Win_fence(0, window);
    MPI_Accumulate(ones.data(), 9, MPI_INT, window.right(), 0, 1, all, MPI_SUM, window);
    MPI_Win_fence(0, window);
    CHECK_EQ(std::count(window.data, window.data + 9, 1), 9);
}

CASE(thousands_of_attachments) {
    constexpr int count = 5000;
    std::vector<int> memory(2 * count);
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    for (int i = 0; i < count; ++i) MPI_Win_attach(win, &memory[2 * i], sizeof(int));
    MPI_Aint base = 0;
    MPI_Get_address(memory.data(), &base);
    MPI_Bcast(&base, 1, MPI_AINT, 0, MPI_COMM_WORLD);
    const std::vector<int> ones(count, 1);
    const Type attached([](MPI_Datatype* made) { MPI_Type_vector(count, 1, 2, MPI_INT, made); });
    MPI_Win_fence(0, win);
    MPI_Accumulate(ones.data(), count, MPI_INT, 0, base, 1, attached, MPI_SUM, win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < 2 * count; ++i) CHECK_EQ(memory[i], rank == 0 && i % 2 == 0 ? size : 0);
    for (int i = 0; i < count; ++i) MPI_Win_detach(win, &memory[2 * i]);
    MPI_Win_free(&win);
}

CASE(an_origin_shorter_than_the_target_still_fetches_all_of_it) {
    std::array exposed{1, 2, 3, 4};
    const int ten = 10;
    const int right = (rank + 1) % size;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(exposed.data(), sizeof exposed, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(0, window);
    for (const int count : {0, 1}) {
        std::array<int, 4> old{};
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Rget_accumulate(&ten, count, MPI_INT, old.data(), 4, MPI_INT, right, 0, 4, MPI_INT, MPI_SUM, window,
                            &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(old == (std::array{1, 2, 3, 4}));
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    CHECK(exposed == (std::array{11, 2, 3, 4}));
}

CASE(nothing_to_do) {
    const Window window(MPI_WIN_FLAVOR_CREATE, 0);
    int value = 7;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, MPI_PROC_NULL, 0, window);
    MPI_Rget(&value, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Fetch_and_op(&value, &value, MPI_INT, MPI_PROC_NULL, 0, MPI_SUM, window);
    MPI_Compare_and_swap(&value, &value, &value, MPI_INT, MPI_PROC_NULL, 0, window);
    MPI_Win_flush(MPI_PROC_NULL, window);
    MPI_Win_unlock(MPI_PROC_NULL, window);
    MPI_Win_fence(0, window);
    MPI_Put(nullptr, 0, MPI_INT, 0, 100, 0, MPI_INT, window);
    MPI_Get(&value, 1, MPI_INT, 0, 0, 0, MPI_INT, window);
    MPI_Accumulate(nullptr, 0, MPI_INT, 0, 0, 0, MPI_DOUBLE, MPI_SUM, window);
    MPI_Win_fence(0, window);
    CHECK_EQ(value, 7);
}

/// The way that a long access takes depends on whether its target is idle in MPI at that moment.
CASE(long_accesses_while_the_target_comes_and_goes) {
    constexpr int count = 150'000;
    constexpr int rounds = 60;
    for (const int flavor : {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_DYNAMIC}) {
        const Window window(flavor, count * size);
        std::vector<int> sent(count), fetched(count);
        MPI_Request over = MPI_REQUEST_NULL;
        MPI_Win_lock_all(0, window);
        for (int round = 0; rank > 0 && round < rounds; ++round) {
            const int length = count >> round % 6;
            std::iota(sent.begin(), sent.begin() + length, round);
            MPI_Put(sent.data(), length, MPI_INT, 0, window.at(0, rank * count), length, MPI_INT, window);
            MPI_Win_flush(0, window);
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Rget(fetched.data(), length, MPI_INT, 0, window.at(0, rank * count), length, MPI_INT, window, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            CHECK(std::equal(sent.begin(), sent.begin() + length, fetched.begin()));
        }
        MPI_Win_unlock_all(window);
        MPI_Ibarrier(MPI_COMM_WORLD, &over);
        for (int done = 0, turn = 0; done == 0; ++turn) {
            MPIX_Wait_timeout(&over, 1e-4, &done, MPI_STATUS_IGNORE);
            usleep(turn % 3 * 50);
        }
    }
}

CASE(large_count_forms) {
    const Window window(MPI_WIN_FLAVOR_CREATE, 2);
    const int to = window.right();
    const int five = 5;
    int fetched[4];
    MPI_Request requests[4];
    MPI_Win_lock_all(0, window);
    MPI_Put_c(&five, 1, MPI_INT, to, 0, 1, MPI_INT, window);
    MPI_Rput_c(&five, 1, MPI_INT, to, 1, 1, MPI_INT, window, &requests[0]);
    MPI_Win_flush(to, window);
    MPI_Accumulate_c(&five, 1, MPI_INT, to, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Raccumulate_c(&five, 1, MPI_INT, to, 1, 1, MPI_INT, MPI_PROD, window, &requests[1]);
    MPI_Get_accumulate_c(&five, 1, MPI_INT, &fetched[0], 1, MPI_INT, to, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Rget_accumulate_c(&five, 1, MPI_INT, &fetched[1], 1, MPI_INT, to, 1, 1, MPI_INT, MPI_SUM, window, &requests[2]);
    MPI_Win_flush(to, window);
    MPI_Get_c(&fetched[2], 1, MPI_INT, to, 0, 1, MPI_INT, window);
    MPI_Rget_c(&fetched[3], 1, MPI_INT, to, 1, 1, MPI_INT, window, &requests[3]);
    MPI_Request_free(&requests[3]);
    MPI_Win_unlock_all(window);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    CHECK(std::ranges::equal(fetched, std::vector{10, 25, 15, 30}));
}

}  // namespace test
