// MPIX_Sparse_alltoallv.
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

using Ints = std::vector<int>;
using SparseBlocks = std::vector<MPIX_Sparse_block>;

/// The result of one call.
struct Arrived {
    Arrived() = default;
    explicit Arrived(const SparseBlocks& sent, MPI_Comm comm = MPI_COMM_WORLD) {
        exchange(sent, MPI_INT, MPI_INT, comm);
    }
    Arrived(const Arrived&) = delete;
    Arrived& operator=(const Arrived&) = delete;
    ~Arrived() { MPI_Free_mem(blocks); }

    int exchange(const SparseBlocks& sent, MPI_Datatype send_type, MPI_Datatype receive_type,
                 MPI_Comm comm = MPI_COMM_WORLD) {
        return MPIX_Sparse_alltoallv(static_cast<int>(sent.size()), sent.data(), send_type, &count, &blocks,
                                     receive_type, comm);
    }

    [[nodiscard]] int* data(int index) const { return static_cast<int*>(blocks[index].buf); }
    [[nodiscard]] Ints ints(int index) const { return {data(index), data(index) + blocks[index].count}; }

    int count = -1;
    MPIX_Sparse_block* blocks = nullptr;
};

MPIX_Sparse_block block_for(int destination, Ints& data) { return {destination, std::ssize(data), data.data()}; }

Ints counting(int length, int first) {
    Ints values(length);
    std::iota(values.begin(), values.end(), first);
    return values;
}

int rank_at(int distance) { return (rank + distance + size) % size; }

/// An int every `stride` ints.
MPI_Datatype spaced_int(int stride) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_INT, 0, stride * static_cast<MPI_Aint>(sizeof(int)), &type);
    MPI_Type_commit(&type);
    return type;
}

CASE(sparse_blocks_come_by_source_and_then_in_the_order_sent) {
    // Empty, short and long blocks, with 16 KiB and its neighbours among them.
    const std::array lengths{3, 0, 4096, 4095, 70'000, 0, 4097, 1};
    const auto content = [&](int from, int to, int k) { return counting(lengths[k], 1000 * from + 100 * to + k); };
    std::vector<Ints> data;
    SparseBlocks sent;
    for (int k = 0; k < std::ssize(lengths); ++k) {
        for (int to = size - 1; to >= rank; --to)
            sent.push_back(block_for(to, data.emplace_back(content(rank, to, k))));
        sent.push_back(block_for(MPI_PROC_NULL, data.back()));
    }
    const Arrived arrived(sent);
    CHECK_EQ(arrived.count, (rank + 1) * std::ssize(lengths));
    CHECK_EQ(reinterpret_cast<std::uintptr_t>(arrived.data(0)) % 64, 0U);
    const int* next = arrived.data(0);
    for (int i = 0; i < arrived.count; next += arrived.blocks[i++].count) {
        const auto [from, k] = std::div(i, static_cast<int>(lengths.size()));
        CHECK_EQ(arrived.blocks[i].rank, from);
        CHECK(arrived.ints(i) == content(from, rank, k));
        CHECK(arrived.data(i) == next);
    }
}

CASE(a_sparse_exchange_of_nothing_allocates_nothing) {
    const Arrived arrived(SparseBlocks{});
    CHECK_EQ(arrived.count, 0);
    CHECK(arrived.blocks == nullptr);
}

CASE(received_blocks_can_be_sent_back_as_they_are) {
    Ints question = counting(5, rank);
    const Arrived questions({block_for(0, question)});
    for (int i = 0; i < questions.count; ++i) questions.data(i)[0] = -1;
    const Arrived answer(SparseBlocks(questions.blocks, questions.blocks + questions.count));
    question[0] = -1;
    CHECK_EQ(answer.count, 1);
    CHECK(answer.ints(0) == question);
}

CASE(sparse_blocks_may_have_gaps_and_run_backwards) {
    for (const int length : {5, 9000}) {
        for (const int stride : {3, -2}) {
            std::array types{spaced_int(2), spaced_int(stride)};
            Ints data = counting(2 * length, rank);
            const MPIX_Sparse_block block{rank_at(1), length, data.data()};
            Arrived arrived;
            arrived.exchange({block, block}, types[0], types[1]);
            CHECK_EQ(arrived.count, 2);
            CHECK_EQ(arrived.blocks[1].count, length);
            for (int i = 0; i < 2 * length; ++i) CHECK_EQ(arrived.data(0)[i * stride], rank_at(-1) + 2 * (i % length));
            for (MPI_Datatype& type : types) MPI_Type_free(&type);
        }
    }
}

CASE(sparse_exchanges_mix_with_nothing) {
    int stray = 0;
    MPI_Request wildcard = MPI_REQUEST_NULL;
    MPI_Irecv(&stray, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard);
    for (int round = 0; round < 200; ++round) {
        int total = 1;
        MPI_Request sum = MPI_REQUEST_NULL;
        if (round % 10 == 0) MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &sum);
        Ints data{round};
        const Arrived arrived({block_for(rank_at(round % size), data)});
        CHECK_EQ(arrived.count, 1);
        CHECK_EQ(arrived.blocks[0].rank, rank_at(-(round % size)));
        CHECK(arrived.ints(0) == data);
        MPI_Wait(&sum, MPI_STATUS_IGNORE);
        CHECK_EQ(total, round % 10 == 0 ? size : 1);
    }
    MPI_Send(&size, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
    CHECK_EQ(stray, size);
}

CASE(a_sparse_exchange_crosses_an_intercommunicator) {
    if (size == 1) return;
    MPI_Comm side = MPI_COMM_NULL;
    MPI_Comm inter = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? 0 : 1, 0, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0 ? 1 : 0, 0, &inter);
    for (const int length : {1, 20'000}) {
        Ints data = counting(length, rank);
        const Arrived arrived({block_for(0, data)}, inter);
        CHECK_EQ(arrived.count, rank == 0 ? size - 1 : rank == 1 ? 1 : 0);
        for (int i = 0; i < arrived.count; ++i) {
            CHECK_EQ(arrived.blocks[i].rank, i);
            CHECK(arrived.ints(i) == counting(length, rank == 0 ? i + 1 : 0));
        }
    }
    MPI_Comm_free(&inter);
    MPI_Comm_free(&side);
}

CASE(bad_sparse_blocks_are_refused) {
    const ErrorsReturn errors;
    int value = 0;
    Arrived none;
    const auto second_is = [&](MPIX_Sparse_block block) {
        return none.exchange({{0, 1, &value}, block}, MPI_INT, MPI_INT);
    };
    CHECK_ERROR(second_is({size, 1, &value}), MPI_ERR_RANK, "sendblocks[1].rank is");
    CHECK_ERROR(second_is({MPI_ANY_SOURCE, 1, &value}), MPI_ERR_RANK, "MPI_ANY_SOURCE");
    CHECK_ERROR(second_is({0, -1, &value}), MPI_ERR_COUNT, "sendblocks[1].count is -1");
    CHECK_ERROR(second_is({0, INT64_MAX, &value}), MPI_ERR_COUNT, "overflows");
    CHECK_ERROR(second_is({0, 1, nullptr}), MPI_ERR_BUFFER, "sendblocks[1].buf is a null pointer");
    CHECK_ERROR(second_is({0, 1, MPI_IN_PLACE}), MPI_ERR_BUFFER, "MPI_IN_PLACE");
    CHECK_ERROR(none.exchange({}, MPI_DATATYPE_NULL, MPI_INT), MPI_ERR_TYPE, "sendtype");
    CHECK_ERROR(none.exchange({}, MPI_INT, MPI_DATATYPE_NULL), MPI_ERR_TYPE, "recvtype");
    const auto call = [](int count, int* received, MPIX_Sparse_block** blocks) {
        return MPIX_Sparse_alltoallv(count, nullptr, MPI_INT, received, blocks, MPI_INT, MPI_COMM_WORLD);
    };
    CHECK_ERROR(call(-1, &none.count, &none.blocks), MPI_ERR_ARG, "nsend is -1");
    CHECK_ERROR(call(1, &none.count, &none.blocks), MPI_ERR_ARG, "sendblocks is a null pointer");
    CHECK_ERROR(call(0, nullptr, &none.blocks), MPI_ERR_ARG, "nrecv is a null pointer");
    CHECK_ERROR(call(0, &none.count, nullptr), MPI_ERR_ARG, "recvblocks is a null pointer");
    CHECK_EQ(Arrived(SparseBlocks{}).count, 0);
}

CASE(a_rank_that_cannot_take_its_blocks_holds_up_nobody) {
    const ErrorsReturn errors;
    MPI_Datatype vast = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_BYTE, 0, MPI_Aint{1} << 61, &vast);
    MPI_Type_commit(&vast);
    for (const int length : {5, 100'001}) {
        for (MPI_Datatype type : {MPI_DOUBLE, vast}) {
            Ints data = counting(length, 0);
            Arrived arrived;
            const int code =
                arrived.exchange({block_for(0, data), block_for(rank, data)}, MPI_INT, rank == 0 ? type : MPI_INT);
            if (rank != 0) {
                CHECK_EQ(code, MPI_SUCCESS);
                CHECK(arrived.ints(0) == data);
                continue;
            }
            if (type == vast) CHECK_ERROR(code, MPI_ERR_COUNT, "64 bits");
            if (type != vast) CHECK_ERROR(code, MPI_ERR_TYPE, "no whole number of recvtype, whose size is 8");
            CHECK_EQ(arrived.count, 0);
            CHECK(arrived.blocks == nullptr);
        }
    }
    MPI_Type_free(&vast);
}

}  // namespace
