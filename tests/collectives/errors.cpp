// Bad arguments to collectives. Each raises its class, names its cause, and leaves the communicator usable.
#include <algorithm>
#include <vector>

#include "collectives/forcing.hpp"

using namespace test;

namespace {

struct Fixture : ErrorsReturn {
    ~Fixture() {
        int ranks = 1;
        CHECK_EQ(MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, world), MPI_SUCCESS);
        CHECK_EQ(ranks, size);
    }

    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request request = MPI_REQUEST_NULL;
    std::vector<int> memory = std::vector<int>(4 * size);
    int* in = memory.data();
    int* out = in + 2 * size;
    std::vector<int> ones = std::vector<int>(size, 1);
    std::vector<int> zeros = std::vector<int>(size, 0);
};

}  // namespace

CASE(bad_roots) {
    Fixture f;
    for (const int root : {size, -7, +MPI_ROOT, +MPI_PROC_NULL, +MPI_ANY_SOURCE}) {
        const std::string cause = "root is " + show(root);
        CHECK_ERROR(MPI_Bcast(f.in, 1, MPI_INT, root, f.world), MPI_ERR_ROOT, cause.c_str());
        CHECK_ERROR(MPI_Reduce(f.in, f.out, 1, MPI_INT, MPI_SUM, root, f.world), MPI_ERR_ROOT, cause.c_str());
        CHECK_ERROR(MPI_Igather(f.in, 1, MPI_INT, f.out, 1, MPI_INT, root, f.world, &f.request), MPI_ERR_ROOT, "root");
        CHECK_ERROR(MPI_Scatterv_init(f.in, f.ones.data(), f.zeros.data(), MPI_INT, f.out, 1, MPI_INT, root, f.world,
                                      MPI_INFO_NULL, &f.request),
                    MPI_ERR_ROOT, "MPI_Scatterv_init");
    }
}

CASE(bad_counts) {
    Fixture f;
    CHECK_ERROR(MPI_Bcast(f.in, -1, MPI_INT, 0, f.world), MPI_ERR_COUNT, "count is -1");
    CHECK_ERROR(MPI_Reduce(f.in, f.out, -2, MPI_INT, MPI_SUM, 0, f.world), MPI_ERR_COUNT, "count is -2");
    CHECK_ERROR(MPI_Scan_c(f.in, f.out, -3, MPI_INT, MPI_SUM, f.world), MPI_ERR_COUNT, "count is -3");
    CHECK_ERROR(MPI_Allgather(f.in, -1, MPI_INT, f.out, 1, MPI_INT, f.world), MPI_ERR_COUNT, "sendcount is -1");
    CHECK_ERROR(MPI_Alltoall(f.in, 1, MPI_INT, f.out, -1, MPI_INT, f.world), MPI_ERR_COUNT, "recvcount is -1");
    CHECK_ERROR(MPI_Reduce_scatter_block(f.in, f.out, -1, MPI_INT, MPI_SUM, f.world), MPI_ERR_COUNT, "recvcount");
    CHECK_ERROR(MPI_Allreduce_c(f.in, f.out, MPI_Count{1} << 62, MPI_INT, MPI_SUM, f.world), MPI_ERR_COUNT, "");

    std::vector<int> counts = f.ones;
    counts.back() = -4;
    const std::string cause = "recvcounts[" + show(size - 1) + "] is -4";
    const int* places = f.zeros.data();
    CHECK_ERROR(MPI_Ialltoallv(f.in, f.ones.data(), places, MPI_INT, f.out, counts.data(), places, MPI_INT, f.world,
                               &f.request),
                MPI_ERR_COUNT, cause.c_str());
    CHECK_ERROR(MPI_Reduce_scatter(f.in, f.out, counts.data(), MPI_INT, MPI_SUM, f.world), MPI_ERR_COUNT,
                cause.c_str());
    CHECK_ERROR(MPI_Allgatherv(f.in, 1, MPI_INT, f.out, nullptr, places, MPI_INT, f.world), MPI_ERR_ARG, "recvcounts");
    CHECK_ERROR(MPI_Allgatherv(f.in, 1, MPI_INT, f.out, f.ones.data(), nullptr, MPI_INT, f.world), MPI_ERR_ARG,
                "displs");
}

CASE(bad_datatypes) {
    Fixture f;
    MPI_Datatype raw = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(1, MPI_INT, &raw);
    CHECK_ERROR(MPI_Bcast(f.in, 1, raw, 0, f.world), MPI_ERR_TYPE, "datatype is not committed");
    CHECK_ERROR(MPI_Reduce(f.in, f.out, 1, raw, MPI_SUM, 0, f.world), MPI_ERR_TYPE, "datatype is not committed");
    CHECK_ERROR(MPI_Allgather(f.in, 1, MPI_INT, f.out, 1, raw, f.world), MPI_ERR_TYPE, "recvtype is not committed");
    CHECK_ERROR(MPI_Exscan(f.in, f.out, 1, MPI_DATATYPE_NULL, MPI_SUM, f.world), MPI_ERR_TYPE, "MPI_DATATYPE_NULL");
    const std::vector<MPI_Datatype> good(size, MPI_INT);
    const std::vector<MPI_Datatype> bad(size, raw);
    CHECK_ERROR(MPI_Alltoallw(f.in, f.ones.data(), f.zeros.data(), bad.data(), f.out, f.ones.data(), f.zeros.data(),
                              good.data(), f.world),
                MPI_ERR_TYPE, "sendtypes[0] is not committed");
    MPI_Type_free(&raw);
    CHECK_ERROR(MPI_Bcast(f.in, 1, bad[0], 0, f.world), MPI_ERR_TYPE, "freed");
}

CASE(bad_operations) {
    Fixture f;
    CHECK_ERROR(MPI_Allreduce(f.in, f.out, 1, MPI_INT, MPI_OP_NULL, f.world), MPI_ERR_OP, "MPI_OP_NULL");
    CHECK_ERROR(MPI_Reduce(f.in, f.out, 1, MPI_FLOAT, MPI_BAND, 0, f.world), MPI_ERR_OP, "MPI_FLOAT");
    CHECK_ERROR(MPI_Scan(f.in, f.out, 1, MPI_INT, MPI_MAXLOC, f.world), MPI_ERR_OP, "MPI_MAXLOC");
    CHECK_ERROR(MPI_Allreduce(f.in, f.out, 1, MPI_INT, MPI_REPLACE, f.world), MPI_ERR_OP, "MPI_REPLACE");
    CHECK_ERROR(MPI_Reduce_scatter_block(f.in, f.out, 1, MPI_INT, MPI_NO_OP, f.world), MPI_ERR_OP, "MPI_NO_OP");
}

CASE(bad_buffers) {
    Fixture f;
    CHECK_ERROR(MPI_Bcast(nullptr, 1, MPI_INT, 0, f.world), MPI_ERR_BUFFER, "buffer is a null pointer");
    CHECK_ERROR(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, f.world), MPI_ERR_BUFFER, "MPI_IN_PLACE");
    CHECK_ERROR(MPI_Allreduce(f.in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, f.world), MPI_ERR_BUFFER, "recvbuf");
    CHECK_ERROR(MPI_Allreduce(f.in, f.in, 1, MPI_INT, MPI_SUM, f.world), MPI_ERR_BUFFER, "pass MPI_IN_PLACE");
    CHECK_ERROR(MPI_Alltoall(f.in, 1, MPI_INT, f.in, 1, MPI_INT, f.world), MPI_ERR_BUFFER, "pass MPI_IN_PLACE");
    CHECK_ERROR(MPI_Allgather(f.in, 1, MPI_INT, nullptr, 1, MPI_INT, f.world), MPI_ERR_BUFFER, "recvbuf");
    const int other = (rank + 1) % size;
    if (other == rank) return;
    CHECK_ERROR(MPI_Reduce(MPI_IN_PLACE, f.out, 1, MPI_INT, MPI_SUM, other, f.world), MPI_ERR_BUFFER, "sendbuf");
    CHECK_ERROR(MPI_Gather(MPI_IN_PLACE, 1, MPI_INT, f.out, 1, MPI_INT, other, f.world), MPI_ERR_BUFFER, "sendbuf");
}

CASE(bad_communicators_and_requests) {
    Fixture f;
    CHECK_ERROR(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM, "MPI_COMM_NULL");
    CHECK_ERROR(MPI_Ibarrier(f.world, nullptr), MPI_ERR_REQUEST, "request is a null pointer");
    CHECK_ERROR(MPI_Bcast_init(f.in, 1, MPI_INT, 0, f.world, MPI_INFO_NULL, nullptr), MPI_ERR_REQUEST, "request");
    MPI_Barrier_init(f.world, MPI_INFO_NULL, &f.request);
    MPI_Start(&f.request);
    CHECK_ERROR(MPI_Start(&f.request), MPI_ERR_REQUEST, "still active");
    CHECK_ERROR(MPI_Cancel(&f.request), MPI_ERR_REQUEST, "cannot be cancelled");
    CHECK_EQ(MPI_Wait(&f.request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK_EQ(MPI_Request_free(&f.request), MPI_SUCCESS);
}

CASE(a_collective_may_be_freed_only_once_it_is_complete) {
    Fixture f;
    const bool early = rank == 0 && size > 1;
    if (early) MPI_Ibarrier(f.world, &f.request);
    if (early) CHECK_ERROR(MPI_Request_free(&f.request), MPI_ERR_REQUEST, "cannot be freed");
    if (early) MPI_Send(nullptr, 0, MPI_INT, 1, 0, f.world);
    if (rank == 1) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, f.world, MPI_STATUS_IGNORE);
    if (!early) MPI_Ibarrier(f.world, &f.request);
    for (int done = 0; done == 0;) MPI_Request_get_status(f.request, &done, MPI_STATUS_IGNORE);
    CHECK_EQ(MPI_Request_free(&f.request), MPI_SUCCESS);
}

CASE(a_ranks_buffer_may_be_its_own_block_but_not_anothers) {
    Fixture f;
    f.in[rank] = rank + 1;
    CHECK_EQ(MPI_Allgather(&f.in[rank], 1, MPI_INT, f.in, 1, MPI_INT, f.world), MPI_SUCCESS);
    for (int other = 0; other < size; ++other) CHECK_EQ(f.in[other], other + 1);
    if (rank == 0) return;
    CHECK_ERROR(MPI_Allgather(f.in, 1, MPI_INT, f.in, 1, MPI_INT, f.world), MPI_ERR_BUFFER, "IN_PLACE as sendbuf");
    CHECK_ERROR(MPI_Gather(f.in, 1, MPI_INT, f.in, 1, MPI_INT, rank, f.world), MPI_ERR_BUFFER, "IN_PLACE as sendbuf");
    CHECK_ERROR(MPI_Scatter(f.in, 1, MPI_INT, f.in, 1, MPI_INT, rank, f.world), MPI_ERR_BUFFER, "IN_PLACE as recvbuf");
}

CASE(a_block_that_does_not_fit_is_cut_short_and_reported) {
    for (const std::string operation : {"gather", "scatter", "allgather", "alltoall"}) {
        for_each_algorithm(operation, [&](MPI_Comm comm, const std::string& /*algorithm*/) {
            const ErrorsReturn errors(comm);
            const std::vector<int> in(2 * size, 7);
            std::vector<int> out(size + 1, -1);
            const int code =
                operation == "gather"      ? MPI_Gather(in.data(), 2, MPI_INT, out.data(), 1, MPI_INT, 0, comm)
                : operation == "scatter"   ? MPI_Scatter(in.data(), 2, MPI_INT, out.data(), 1, MPI_INT, 0, comm)
                : operation == "allgather" ? MPI_Allgather(in.data(), 2, MPI_INT, out.data(), 1, MPI_INT, comm)
                                           : MPI_Alltoall(in.data(), 2, MPI_INT, out.data(), 1, MPI_INT, comm);
            if (rank == 0) CHECK_ERROR(code, MPI_ERR_TRUNCATE, "bytes");
            CHECK_EQ(out[operation == "scatter" ? 1 : size], -1);
            CHECK_EQ(MPI_Barrier(comm), MPI_SUCCESS);
        });
    }
}

CASE(a_broadcast_that_does_not_fit_is_cut_short_and_reported) {
    for_each_algorithm("bcast", [&](MPI_Comm comm, const std::string& /*algorithm*/) {
        const ErrorsReturn errors(comm);
        std::vector<int> data(2 * size, rank);
        const bool short_of_room = rank > 0 && rank == size - 1;
        const int code = MPI_Bcast(data.data(), short_of_room ? size : 2 * size, MPI_INT, 0, comm);
        if (!short_of_room) return;
        CHECK_ERROR(code, MPI_ERR_TRUNCATE, "bytes");
        CHECK_EQ(data[size], rank);
    });
}

CASE(too_little_data_to_combine_or_pass_on_is_reported) {
    for (const std::string operation : {"bcast", "reduce", "allreduce", "scan"}) {
        for_each_algorithm(operation, [&](MPI_Comm comm, const std::string& algorithm) {
            context = std::string(operation).append(" ").append(algorithm);
            const ErrorsReturn errors(comm);
            // With a multiple of the ranks, an algorithm that deals out pieces still sends as many.
            const int count = rank == 0 ? size : 2 * size;
            std::vector<int> in(2 * size, 7);
            std::vector<int> out(2 * size);
            const int code =
                operation == "bcast"    ? MPI_Bcast(in.data(), count, MPI_INT, 0, comm)
                : operation == "reduce" ? MPI_Reduce(in.data(), out.data(), count, MPI_INT, MPI_SUM, size - 1, comm)
                : operation == "scan"   ? MPI_Scan(in.data(), out.data(), count, MPI_INT, MPI_SUM, comm)
                                        : MPI_Allreduce(in.data(), out.data(), count, MPI_INT, MPI_SUM, comm);
            int noticed = code != MPI_SUCCESS;
            MPI_Allreduce(MPI_IN_PLACE, &noticed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
            CHECK_EQ(noticed, size > 1 ? 1 : 0);
        });
    }
}

CASE(a_block_may_have_more_room_than_it_needs) {
    const std::vector<int> ones(size, 1);
    const std::vector<int> twos(size, 2);
    std::vector<int> places(size);
    for (int other = 0; other < size; ++other) places[other] = 2 * other;
    const std::vector<int> in(2 * size, 7);
    std::vector<int> out(2 * size, -1);
    const auto check_blocks = [&](int filled) {
        for (int i = 0; i < 2 * size; ++i) CHECK_EQ(out[i], i % 2 == 0 && i / 2 < filled ? 7 : -1);
        out.assign(out.size(), -1);
    };
    MPI_Scatterv(in.data(), ones.data(), places.data(), MPI_INT, out.data(), 2, MPI_INT, 0, MPI_COMM_WORLD);
    check_blocks(1);
    MPI_Scatter(in.data(), 1, MPI_INT, out.data(), 2, MPI_INT, 0, MPI_COMM_WORLD);
    check_blocks(1);
    MPI_Gather(in.data(), 1, MPI_INT, out.data(), 2, MPI_INT, 0, MPI_COMM_WORLD);
    check_blocks(rank == 0 ? size : 0);
    MPI_Gatherv(in.data(), 1, MPI_INT, out.data(), twos.data(), places.data(), MPI_INT, 0, MPI_COMM_WORLD);
    check_blocks(rank == 0 ? size : 0);
    MPI_Alltoallv(in.data(), ones.data(), places.data(), MPI_INT, out.data(), twos.data(), places.data(), MPI_INT,
                  MPI_COMM_WORLD);
    check_blocks(size);
}

/// The sender packs a short block with others, and the receiver expects a long one to come by itself; or the reverse.
CASE(sender_and_receiver_may_disagree_on_whether_a_block_is_short) {
    static constexpr int many = 40'000;
    for_each_algorithm("alltoallv", [](MPI_Comm comm, const std::string& /*algorithm*/) {
        const ErrorsReturn errors(comm);
        const std::vector<int> ones(size, 1);
        const std::vector<int> manys(size, many);
        std::vector<int> places(size);
        for (int other = 0; other < size; ++other) places[other] = many * other;
        const std::vector<int> in(many * size, rank);
        std::vector<int> out(many * size, -1);
        const auto exchange = [&](const std::vector<int>& sent, const std::vector<int>& room) {
            std::ranges::fill(out, -1);
            const int code = MPI_Alltoallv(in.data(), sent.data(), places.data(), MPI_INT, out.data(), room.data(),
                                           places.data(), MPI_INT, comm);
            for (int other = 0; other < size; ++other) CHECK_EQ(out[places[other] + 1], -1);
            return code;
        };
        CHECK_EQ(exchange(ones, manys), MPI_SUCCESS);
        for (int other = 0; other < size; ++other) CHECK_EQ(out[places[other]], other);
        CHECK_ERROR(exchange(manys, ones), MPI_ERR_TRUNCATE, "bytes");
    });
}

/// The steps of a hierarchical algorithm number the ranks of a node, or the nodes, from zero.
CASE(a_wrong_count_is_put_down_to_the_rank_that_has_it) {
    if (size < 2) return;
    MPI_Comm node = MPI_COMM_NULL;
    int ranks_here = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &ranks_here);
    MPI_Comm_free(&node);
    const std::string culprit = "from rank " + std::to_string(size - 1);
    for_each_algorithm("reduce", [&](MPI_Comm comm, const std::string& algorithm) {
        if (algorithm != (ranks_here < size ? "hierarchical" : "linear")) return;
        const ErrorsReturn errors(comm);
        const std::array in{1, 1};
        std::array out{0, 0};
        const int code = MPI_Reduce(in.data(), out.data(), rank == size - 1 ? 2 : 1, MPI_INT, MPI_SUM, 0, comm);
        if (code != MPI_SUCCESS) CHECK_ERROR(code, MPI_ERR_TRUNCATE, culprit.c_str());
        int failures = code != MPI_SUCCESS ? 1 : 0;
        MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        CHECK_EQ(failures, 1);
    });
}
