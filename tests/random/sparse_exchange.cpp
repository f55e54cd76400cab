// The exchange in which no rank knows who will send to it: synchronous sends, probes, and a nonblocking barrier;
// or MPIX_Sparse_alltoallv.
//
// One rank may leave a round while another still probes, so rounds on one tag need something between them that waits
// for all. In real programs that is often a constructor. The standard does not promise that one waits, but it does in
// Open MPI and MPICH, and so it must here.
#include <chrono>
#include <deque>
#include <thread>

#include "random/buffer.hpp"

namespace test {
namespace {

void sparse_round(Step& step) {
    const Group& members = step.comm.local();
    MPI_Comm comm = step.comm.handle;
    const int length = step.any_length(5'000);
    const bool lags = step.random.pick(members) == rank;
    std::deque<Buffer> buffers;
    std::vector<MPI_Request> sends;
    Group awaited;
    for (const int from : members) {
        for (const int to : members) {
            if (step.random.one_in(3)) continue;
            if (to == rank) awaited.push_back(from);
            if (from != rank) continue;
            const Buffer& buffer = buffers.emplace_back(step, step.data(from, to, length));
            MPI_Issend(TRIPLE(buffer), rank_in(members, to), 0, comm, &sends.emplace_back());
        }
    }

    MPI_Request barrier = MPI_REQUEST_NULL;
    for (int done = 0; done == 0;) {
        int found = 0;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &found, &status);
        if (found != 0) {
            const int from = members.at(status.MPI_SOURCE);
            const bool belongs_to_this_round = std::erase(awaited, from) == 1;
            CHECK(belongs_to_this_round);
            Buffer buffer(step, length);
            MPI_Recv(TRIPLE(buffer), status.MPI_SOURCE, 0, comm, MPI_STATUS_IGNORE);
            buffer.check(step.data(from, rank, length));
        }
        if (barrier != MPI_REQUEST_NULL) {
            MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
        } else {
            int sent = 0;
            MPI_Testall(sends.size(), sends.data(), &sent, MPI_STATUSES_IGNORE);
            if (sent != 0) MPI_Ibarrier(comm, &barrier);
        }
        // A rank that is slow to see the barrier end gives the others time to run ahead.
        if (lags && barrier != MPI_REQUEST_NULL) std::this_thread::sleep_for(std::chrono::milliseconds(1));
        if (found == 0) std::this_thread::yield();
    }
    CHECK(awaited.empty());
}

Activity sparse_exchange(Step& step) {
    std::vector<MPI_Comm> made;
    for (const int rounds = step.random.between(2, 4); step.round < rounds; ++step.round) {
        sparse_round(step);
        const ConstructorKind between = step.random.pick(constructors(), [&](const ConstructorKind& kind) {
            return kind.suits(step.comm) && (kind.traits & members_only) == 0 ? kind.weight : 0;
        });
        step.note("or after " + between.name);
        // On a copy, since a constructor need not draw from `random` alike on all members.
        Step construction = step;
        construction.random = step.random.fork(step.round);
        made.push_back(between.run(construction).handle);
    }
    for (MPI_Comm& comm : made)
        if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
    co_return;
}

/// A block of MPIX_Sparse_alltoallv. Two processes may have several between them.
struct Parcel {
    int from, to, label, length;
};

void sparse_alltoallv_round(Step& step) {
    const int unit = 4 * (step.any_length(20'000) / 4);  // Whole elements in every layout.
    std::vector<Parcel> parcels;
    for (const int from : step.comm.everyone()) {
        for (int left = step.random.below(5); left > 0; --left) {
            parcels.push_back({from, step.random.pick(step.comm.peers_of(from)), left, unit * step.random.below(3)});
        }
    }
    const Layout& send_layout = any_layout(step.own, unit);
    const Layout& receive_layout = any_layout(step.own, unit);
    std::deque<Buffer> buffers;
    std::vector<MPIX_Sparse_block> sent;
    for (const Parcel& parcel : parcels) {
        if (parcel.from != rank) continue;
        Buffer& buffer = buffers.emplace_back(send_layout, parcel.length);
        buffer.fill(step.data(rank, parcel.label, parcel.length));
        sent.push_back({rank_in(step.comm.peers(), parcel.to), buffer.count(), buffer.data()});
    }

    int count = 0;
    MPIX_Sparse_block* blocks = nullptr;
    MPIX_Sparse_alltoallv(sent.size(), sent.data(), Buffer(send_layout, 0).type(), &count, &blocks,
                          Buffer(receive_layout, 0).type(), step.comm.handle);
    std::erase_if(parcels, [](const Parcel& parcel) { return parcel.to != rank; });
    CHECK_EQ(count, std::ssize(parcels));
    for (int i = 0; i < count; ++i) {
        const auto [from, to, label, length] = parcels[i];
        CHECK_EQ(blocks[i].rank, rank_in(step.comm.peers(), from));
        CHECK_EQ(blocks[i].count * receive_layout.values, length);
        const Values values = step.data(from, label, length);
        for (int k = 0; k < length; ++k)
            CHECK_EQ(static_cast<Value*>(blocks[i].buf)[receive_layout.position(k)], values[k]);
    }
    MPI_Free_mem(blocks);
}

Activity sparse_alltoallv(Step& step) {
    for (const int rounds = step.random.between(1, 3); step.round < rounds; ++step.round) sparse_alltoallv_round(step);
    co_return;
}

const bool sparse_exchange_added = add_activities({
    {"sparse_exchange", sparse_exchange, 4, intra, uses_tags},
    {"sparse_alltoallv", sparse_alltoallv, 4, any_comm},
});

}  // namespace
}  // namespace test
