// The collectives that move data without combining it, on intracommunicators, intercommunicators and topologies.
#include "random/blocks.hpp"
#include "random/call.hpp"

namespace test {
namespace {

constexpr int for_all = -1;  ///< The label of a block that everyone gets. Any other has its receiver as its label.

std::vector<Block> from_each(const Group& senders, int label) {
    std::vector<Block> blocks;
    for (const int from : senders) blocks.push_back({from, label});
    return blocks;
}

std::vector<Block> to_each(const Group& receivers) {
    std::vector<Block> blocks;
    for (const int to : receivers) blocks.push_back({rank, to});
    return blocks;
}

/// The root, if this process exchanges data with it. On an intercommunicator, the root's own group does not.
Group root_if_peer(const Communicator& comm, int root) { return contains(comm.peers(), root) ? Group{root} : Group{}; }

Group peers_if_root(const Communicator& comm, int root) { return root == rank ? comm.peers() : Group{}; }

Activity barrier(Step& step) {
    Call call(step, FORMS(Barrier, Ibarrier));
    while (call.next_round()) co_await call.run();
}

Activity bcast(Step& step) {
    const int root = step.random.pick(step.comm.everyone());
    const int length = step.any_length();
    Buffer buffer(step, length);
    Call call(step, FORMS(Bcast, Ibcast), TRIPLE(buffer), step.comm.root_argument(root));
    while (call.next_round()) {
        if (root == rank) buffer.fill(step.data(root, for_all, length));
        co_await call.run();
        if (contains(step.comm.peers(), root)) buffer.expect(step.data(root, for_all, length));
        buffer.check();
    }
}

Activity gather(Step& step) {
    const int root = step.random.pick(step.comm.everyone());
    const int argument = step.comm.root_argument(root);
    const bool in_place = root == rank && intra(step.comm) && step.own.one_in(3);
    const Lengths lengths(step, step.random.one_in(2));
    Blocks out(step, lengths, to_each(root_if_peer(step.comm, root)));
    Blocks in(step, lengths, from_each(peers_if_root(step.comm, root), root));
    const void* source = in_place ? MPI_IN_PLACE : out.data();
    Call call = lengths.vary
                    ? Call(step, FORMS(Gatherv, Igatherv), source, out.counts[0], out.type(), VARIED(in), argument)
                    : Call(step, FORMS(Gather, Igather), source, out.count(), out.type(), EVEN(in), argument);
    while (call.next_round()) {
        in_place ? in.fill(step.comm.my_rank()) : out.fill();
        co_await call.run();
        in.check();
    }
}

Activity scatter(Step& step) {
    const int root = step.random.pick(step.comm.everyone());
    const int argument = step.comm.root_argument(root);
    const bool in_place = root == rank && intra(step.comm) && step.own.one_in(3);
    const Lengths lengths(step, step.random.one_in(2));
    Blocks out(step, lengths, to_each(peers_if_root(step.comm, root)));
    Blocks in(step, lengths, from_each(root_if_peer(step.comm, root), rank));
    void* target = in_place ? MPI_IN_PLACE : in.data();
    Call call = lengths.vary
                    ? Call(step, FORMS(Scatterv, Iscatterv), VARIED(out), target, in.counts[0], in.type(), argument)
                    : Call(step, FORMS(Scatter, Iscatter), EVEN(out), target, in.count(), in.type(), argument);
    while (call.next_round()) {
        out.fill();
        co_await call.run();
        (in_place ? out : in).check();
    }
}

Activity allgather(Step& step) {
    const bool in_place = intra(step.comm) && step.random.one_in(3);
    const Lengths lengths(step, step.random.one_in(2));
    Blocks out(step, lengths, from_each(Group(1, rank), for_all));
    Blocks in(step, lengths, from_each(step.comm.peers(), for_all));
    const void* source = in_place ? MPI_IN_PLACE : out.data();
    Call call = lengths.vary ? Call(step, FORMS(Allgatherv, Iallgatherv), source, out.counts[0], out.type(), VARIED(in))
                             : Call(step, FORMS(Allgather, Iallgather), source, out.count(), out.type(), EVEN(in));
    while (call.next_round()) {
        in_place ? in.fill(step.comm.my_rank()) : out.fill();
        co_await call.run();
        in.check();
    }
}

Activity alltoall(Step& step) {
    const Lengths lengths(step, !step.random.one_in(3));
    const bool typed = lengths.vary && step.random.one_in(2);
    Blocks out(step, lengths, to_each(step.comm.peers()));
    Blocks in(step, lengths, from_each(step.comm.peers(), rank));
    Call call =
        typed ? Call(step, FORMS(Alltoallw, Ialltoallw), TYPED(out, byte_displacements), TYPED(in, byte_displacements))
        : lengths.vary ? Call(step, FORMS(Alltoallv, Ialltoallv), VARIED(out), VARIED(in))
                       : Call(step, FORMS(Alltoall, Ialltoall), EVEN(out), EVEN(in));
    while (call.next_round()) {
        out.fill();
        co_await call.run();
        in.check();
    }
}

Activity neighbor_allgather(Step& step) {
    const Lengths lengths(step, step.random.one_in(2));
    Blocks out(step, lengths, from_each(Group(1, rank), for_all));
    Blocks in(step, lengths, from_each(step.comm.topology.sources, for_all));
    Call call = lengths.vary ? Call(step, FORMS(Neighbor_allgatherv, Ineighbor_allgatherv), out.data(), out.counts[0],
                                    out.type(), VARIED(in))
                             : Call(step, FORMS(Neighbor_allgather, Ineighbor_allgather), EVEN(out), EVEN(in));
    while (call.next_round()) {
        out.fill();
        co_await call.run();
        in.check();
    }
}

Activity neighbor_alltoall(Step& step) {
    const Topology& topology = step.comm.topology;
    std::vector<Block> sent = to_each(topology.destinations);
    std::vector<Block> received = from_each(topology.sources, rank);
    // In a small periodic grid one process is several neighbours, so there the label is the direction of travel.
    for (int i = 0; topology.kind == MPI_CART && i < length_of(topology.sources); ++i) {
        sent[i].label = i;
        received[i].label = i ^ 1;
    }
    const Lengths lengths(step, !step.random.one_in(3));
    const bool typed = lengths.vary && step.random.one_in(2);
    Blocks out(step, lengths, sent);
    Blocks in(step, lengths, received);
    Call call = typed ? Call(step, FORMS(Neighbor_alltoallw, Ineighbor_alltoallw), TYPED(out, address_displacements),
                             TYPED(in, address_displacements))
                : lengths.vary ? Call(step, FORMS(Neighbor_alltoallv, Ineighbor_alltoallv), VARIED(out), VARIED(in))
                               : Call(step, FORMS(Neighbor_alltoall, Ineighbor_alltoall), EVEN(out), EVEN(in));
    while (call.next_round()) {
        out.fill();
        co_await call.run();
        in.check();
    }
}

bool has_topology(const Communicator& comm) { return comm.topology.kind != MPI_UNDEFINED; }

const bool collectives_added = add_activities({
    {"barrier", barrier, 1, any_comm},
    {"bcast", bcast, 3, any_comm},
    {"gather", gather, 3, any_comm},
    {"scatter", scatter, 3, any_comm},
    {"allgather", allgather, 3, any_comm},
    {"alltoall", alltoall, 4, any_comm},
    {"neighbor_allgather", neighbor_allgather, 2, has_topology},
    {"neighbor_alltoall", neighbor_alltoall, 3, has_topology},
});

}  // namespace
}  // namespace test
