// What other MPIs have got wrong in collectives, and what the sweep's data cannot show, under every algorithm.
#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <numeric>
#include <random>
#include <thread>

#include "collectives/forcing.hpp"

using namespace test;

namespace {

/// Freed at the end of its scope.
struct Contiguous {
    explicit Contiguous(int ints) {
        MPI_Type_contiguous(ints, MPI_INT, &type);
        MPI_Type_commit(&type);
    }
    ~Contiguous() { MPI_Type_free(&type); }
    MPI_Datatype type = MPI_DATATYPE_NULL;
};

}  // namespace

CASE(a_barrier_holds_every_rank_until_the_last_comes) {
    for_each_algorithm("barrier", [](MPI_Comm comm, const std::string& /*algorithm*/) {
        for (int late = 0; late < size; ++late) {
            MPI_Request request = MPI_REQUEST_NULL;
            if (rank != late) MPI_Ibarrier(comm, &request);
            for (int round = 0; round < size; ++round) {  // Enough for a false signal to reach everyone.
                int done = 0;
                MPI_Barrier(MPI_COMM_WORLD);
                MPI_Test(&request, &done, MPI_STATUS_IGNORE);
                CHECK_EQ(done != 0, rank == late);
            }
            MPI_Barrier(MPI_COMM_WORLD);
            if (rank == late) MPI_Ibarrier(comm, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
    });
}

/// The tests' machines share a clock. Low ranks come after high ones, so a machine's first rank has nobody to wait for.
CASE(nobody_leaves_a_blocking_barrier_before_the_last_comes) {
    const auto clock = [] { return std::int64_t{std::chrono::steady_clock::now().time_since_epoch().count()}; };
    for (int late = 0; late < size; ++late) {
        MPI_Barrier(MPI_COMM_WORLD);
        std::this_thread::sleep_for(std::chrono::milliseconds(rank == late ? 2 * size : size - rank));
        std::int64_t last_came = clock();
        MPI_Barrier(MPI_COMM_WORLD);
        const std::int64_t left = clock();
        MPI_Bcast(&last_came, 1, MPI_INT64_T, late, MPI_COMM_WORLD);
        CHECK(left >= last_came);
    }
}

CASE(collectives_that_never_have_to_wait_still_make_progress) {
    int number = -1;
    MPI_Request request = MPI_REQUEST_NULL;
    const int left = (rank + size - 1) % size;
    MPI_Irecv(&number, 1, MPI_INT, left, 0, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    std::this_thread::sleep_for(std::chrono::milliseconds(rank == 0 ? 20 : 0));
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    while (*static_cast<volatile int*>(&number) == -1) MPI_Barrier(MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(number, left);
}

CASE(ranks_that_count_one_signature_differently_choose_alike) {
    const Contiguous ten(10);
    for (const int tens : {3, 500, 7'000, 100'000}) {
        std::vector<int> data(10 * tens, -1);
        if (rank == 0) std::iota(data.begin(), data.end(), 0);
        MPI_Bcast(data.data(), rank % 2 == 0 ? tens : 10 * tens, rank % 2 == 0 ? ten.type : MPI_INT, 0, MPI_COMM_WORLD);
        for (int i = 0; i < 10 * tens; i += 9) CHECK_EQ(data[i], i);
    }
}

CASE(nothing_is_no_elements_or_an_element_of_no_size) {
    const Contiguous empty(0);
    const int count = rank % 2;
    MPI_Datatype type = rank % 2 == 0 ? MPI_INT : empty.type;
    const std::vector<int> counts(size, count);
    const std::vector<int> places(size, 0);
    const auto check = [](const char* operation, auto call) {
        for_each_algorithm(operation, [&](MPI_Comm comm, const std::string& /*algorithm*/) { call(comm); });
    };
    check("bcast", [&](MPI_Comm comm) {
        int value = rank;
        MPI_Bcast(nullptr, count, type, 0, comm);
        MPI_Bcast(&value, 1, MPI_INT, 0, comm);
        CHECK_EQ(value, 0);
    });
    check("alltoallv", [&](MPI_Comm comm) {
        int value = rank;
        MPI_Alltoallv(nullptr, counts.data(), places.data(), type, &value, places.data(), places.data(), MPI_INT, comm);
        CHECK_EQ(value, rank);
    });
}

CASE(in_place_alltoallv_leaves_gaps_and_an_empty_own_block) {
    for_each_algorithm("alltoallv", [](MPI_Comm comm, const std::string& /*algorithm*/) {
        std::vector<int> data(2 * size, -1);
        std::vector<int> counts(size, 1);
        std::vector<int> places(size);
        counts[rank] = 0;
        for (int other = 0; other < size; ++other) {
            places[other] = 2 * other;
            if (other != rank) data[2 * other] = 100 * rank + other;
        }
        MPI_Alltoallv(MPI_IN_PLACE, nullptr, nullptr, MPI_DATATYPE_NULL, data.data(), counts.data(), places.data(),
                      MPI_INT, comm);
        for (int i = 0; i < 2 * size; ++i) CHECK_EQ(data[i], i % 2 == 1 || i / 2 == rank ? -1 : 50 * i + rank);
    });
}

/// Whether such blocks are streamed depends on what the other ranks have, so all must come to the same decision.
CASE(long_blocks_arrive_however_unevenly_the_ranks_send) {
    constexpr int usual = 20'000;
    constexpr int room = 10 * usual;
    for (const int from_first : {usual, 0, 1, room}) {
        const auto count = [&](int from, int to) { return from == 0 ? from_first : (from + to) % 3 * usual + to; };
        std::vector<int> sent(size * room);
        std::iota(sent.begin(), sent.end(), rank * size * room);
        std::vector<int> received(size * room, -1);
        std::vector<int> counts(size);
        std::vector<int> expected_counts(size);
        std::vector<int> places(size);
        for (int other = 0; other < size; ++other) {
            counts[other] = count(rank, other);
            expected_counts[other] = count(other, rank);
            places[other] = other * room;
        }
        MPI_Alltoallv(sent.data(), counts.data(), places.data(), MPI_INT, received.data(), expected_counts.data(),
                      places.data(), MPI_INT, MPI_COMM_WORLD);
        std::vector<int> expected(size * room, -1);
        for (int from = 0; from < size; ++from)
            std::iota(&expected[from * room], &expected[from * room] + count(from, rank), (from * size + rank) * room);
        CHECK(received == expected);
    }
}

CASE(unsigned_values_with_the_top_bit_are_large) {
    for_each_algorithm("allreduce", [](MPI_Comm comm, const std::string& /*algorithm*/) {
        constexpr int count = 67;  // Some for the vector kernel, and some left over.
        std::vector<unsigned> own(count);
        for (int i = 0; i < count; ++i) own[i] = i % size == rank ? UINT_MAX - i : i;
        std::vector<unsigned> most(count);
        std::vector<unsigned> least(count);
        MPI_Allreduce(own.data(), most.data(), count, MPI_UNSIGNED, MPI_MAX, comm);
        MPI_Allreduce(own.data(), least.data(), count, MPI_UNSIGNED, MPI_MIN, comm);
        for (unsigned i = 0; i < count; ++i) CHECK(most[i] == UINT_MAX - i && least[i] == (size > 1 ? i : most[i]));
    });
}

CASE(maxloc_works_on_pairs_with_padding) {
    struct Pair {
        double value;
        int index;
    };
    for (const std::string operation : {"reduce", "allreduce"}) {
        for_each_algorithm(operation, [&](MPI_Comm comm, const std::string& /*algorithm*/) {
            for (const int count : {15, 16, 19, 9'000}) {  // The padding decides whether they fit a small cell.
                std::vector<Pair> own(count);
                std::vector<Pair> best(count);
                for (int i = 0; i < count; ++i) own[i] = {rank >= i % size ? 1.0 + i : 0.0, rank};
                operation == "reduce" ? MPI_Reduce(own.data(), best.data(), count, MPI_DOUBLE_INT, MPI_MAXLOC, 0, comm)
                                      : MPI_Allreduce(own.data(), best.data(), count, MPI_DOUBLE_INT, MPI_MAXLOC, comm);
                if (operation == "reduce" && rank != 0) continue;
                for (int i = 0; i < count; ++i) CHECK(best[i].value == 1.0 + i && best[i].index == i % size);
            }
        });
    }
}

CASE(exscan_needs_no_result_buffer_at_rank_0) {
    for_each_algorithm("exscan", [](MPI_Comm comm, const std::string& /*algorithm*/) {
        const int one = 1;
        int before = 0;
        MPI_Exscan(&one, rank == 0 ? nullptr : &before, 1, MPI_INT, MPI_SUM, comm);
        CHECK_EQ(before, rank);
    });
}

CASE(buffers_may_be_absolute_addresses) {
    for_each_algorithm("allgather", [](MPI_Comm comm, const std::string& /*algorithm*/) {
        const auto located_at = [](const int* variable) {
            MPI_Aint address = 0;
            MPI_Datatype type = MPI_DATATYPE_NULL;
            MPI_Get_address(variable, &address);
            MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &type);
            MPI_Type_commit(&type);
            return type;
        };
        std::vector<int> all(size, -1);
        MPI_Datatype own_type = located_at(&rank);
        MPI_Datatype all_type = located_at(all.data());
        MPI_Allgather(MPI_BOTTOM, 1, own_type, MPI_BOTTOM, 1, all_type, comm);
        for (int other = 0; other < size; ++other) CHECK_EQ(all[other], other);
        MPI_Type_free(&own_type);
        MPI_Type_free(&all_type);
    });
}

CASE(a_collective_leaves_wildcard_receives_alone) {
    int received = -1;
    int total = 0;
    int done = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    MPI_Scan(&rank, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(done == 0 && total == rank * (rank + 1) / 2);
    MPI_Send(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(received, rank);
}

CASE(a_collective_spoils_nothing_that_the_one_before_still_reads) {
    std::minstd_rand same_on_every_rank;
    constexpr int longest = 40000;
    std::vector<int> in(longest * size);
    std::vector<int> out(longest * size);
    for (int call = 0; call < 600; ++call) {
        const int count = std::array{1, 100, 3000, longest}[same_on_every_rank() % 4];
        const int root = call % size;
        const int total = size * call + size * (size - 1) / 2;
        const auto holds = [&](int block, int value) {
            return std::count(&out[block * count], &out[block * count] + count, value) == count;
        };
        std::fill_n(in.begin(), count * size, call + rank);
        switch (same_on_every_rank() % 4) {
            case 0:
                MPI_Allreduce(in.data(), out.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
                CHECK(holds(0, total));
                break;
            case 1:
                MPI_Reduce(in.data(), out.data(), count, MPI_INT, MPI_SUM, root, MPI_COMM_WORLD);
                CHECK(rank != root || holds(0, total));
                break;
            case 2:
                MPI_Reduce_scatter_block(in.data(), out.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
                CHECK(holds(0, total));
                break;
            default:
                MPI_Allgather(in.data(), count, MPI_INT, out.data(), count, MPI_INT, MPI_COMM_WORLD);
                for (int other = 0; other < size; ++other) CHECK(holds(other, call + other));
        }
    }
}
