// Activities in which each member sends one message and receives one.
#include <thread>

#include "random/buffer.hpp"

namespace test {
namespace {

/// Whom this process sends to and receives from when all pass something on. On an intercommunicator ranks pair off.
struct Ring {
    explicit Ring(Step& step) {
        const Group& peers = step.comm.peers();
        const int count = length_of(peers);
        const int here = step.comm.my_rank();
        const int distance = step.comm.is_inter() ? 0 : step.random.below(count);
        if (here >= count) return;
        to = (here + distance) % count;
        from = (here + count - distance) % count;
        sender = peers[from];
    }

    Values arriving(const Step& step, int length) const { return step.data(sender, 0, sender == nobody ? 0 : length); }

    int to = MPI_PROC_NULL;
    int from = MPI_PROC_NULL;
    int sender = nobody;
};

Activity sendrecv(Step& step) {
    const Ring ring(step);
    const int length = step.any_length();
    const bool blocking = step.random.one_in(2);
    const bool replace = step.own.one_in(2);
    MPI_Comm comm = step.comm.handle;
    MPI_Request request = MPI_REQUEST_NULL;
    Buffer out(step, step.data(rank, 0, length));
    Buffer in(step, length);
    if (blocking && replace) MPI_Sendrecv_replace(TRIPLE(out), ring.to, 0, ring.from, 0, comm, MPI_STATUS_IGNORE);
    if (blocking && !replace) MPI_Sendrecv(TRIPLE(out), ring.to, 0, TRIPLE(in), ring.from, 0, comm, MPI_STATUS_IGNORE);
    if (!blocking) {
        if (replace) MPI_Isendrecv_replace(TRIPLE(out), ring.to, 0, ring.from, 0, comm, &request);
        if (!replace) MPI_Isendrecv(TRIPLE(out), ring.to, 0, TRIPLE(in), ring.from, 0, comm, &request);
        co_await other_steps;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    (replace ? out : in).expect(ring.arriving(step, length));
    out.check();
    in.check();
}

/// The two ends cut the message differently.
Activity partitioned(Step& step) {
    const Ring ring(step);
    const int unit = step.any_length(6'000);
    const int length = 12 * unit;
    const int sent_parts = step.own.pick({1, 2, 4, 12});
    const int received_parts = step.own.pick({1, 3, 4, 6});
    const bool takes_part = ring.sender != nobody;
    Buffer out(any_layout(step.own, unit), length);
    Buffer in(any_layout(step.own, unit), length);
    std::vector<MPI_Request> requests(takes_part ? 2 : 0);
    if (takes_part) {
        MPI_Psend_init(out.data(), sent_parts, out.count() / sent_parts, out.type(), ring.to, 0, step.comm.handle,
                       MPI_INFO_NULL, &requests[0]);
        MPI_Precv_init(in.data(), received_parts, in.count() / received_parts, in.type(), ring.from, 0,
                       step.comm.handle, MPI_INFO_NULL, &requests[1]);
    }
    for (const int rounds = step.random.between(1, 3); step.round < rounds; ++step.round) {
        if (takes_part) MPI_Startall(2, requests.data());
        co_await other_steps;
        if (!takes_part) continue;
        out.fill(step.data(rank, 0, length));
        for (const int part : step.own.shuffled(numbers_below(sent_parts))) MPI_Pready(part, requests[0]);
        const int watched = step.own.below(received_parts);
        for (int arrived = step.own.below(2); arrived == 0; std::this_thread::yield())
            MPI_Parrived(requests[1], watched, &arrived);
        step.complete(requests);
        in.check(ring.arriving(step, length));
    }
    for (MPI_Request& request : requests) MPI_Request_free(&request);
}

/// What has been started goes on when its communicator is freed, and while others are made.
Activity freed_while_pending(Step& step) {
    const Ring ring(step);
    const int length = step.any_length();
    const Buffer out(step, step.data(rank, 0, length));
    Buffer in(step, length);
    std::vector<MPI_Request> requests(3);
    MPI_Comm doomed = MPI_COMM_NULL;
    MPI_Comm_dup(step.comm.handle, &doomed);
    MPI_Irecv(TRIPLE(in), ring.from, MPI_ANY_TAG, doomed, &requests[0]);
    MPI_Issend(TRIPLE(out), ring.to, 0, doomed, &requests[1]);
    MPI_Ibarrier(doomed, &requests[2]);
    MPI_Comm_free(&doomed);
    co_await other_steps;
    step.complete(requests);
    in.check(ring.arriving(step, length));
}

/// Other steps, constructors among them, use the parent while its duplicate is still being made.
Activity pending_idup(Step& step) {
    const Ring ring(step);
    const int length = step.any_length();
    std::vector<MPI_Request> request(1);
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_idup(step.comm.handle, &copy, request.data());
    co_await other_steps;
    step.complete(request);
    const Buffer out(step, step.data(rank, 0, length));
    Buffer in(step, length);
    MPI_Sendrecv(TRIPLE(out), ring.to, 0, TRIPLE(in), ring.from, MPI_ANY_TAG, copy, MPI_STATUS_IGNORE);
    in.check(ring.arriving(step, length));
    MPI_Comm_free(&copy);
}

const bool rings_added = add_activities({
    {"sendrecv", sendrecv, 3, any_comm, uses_tags},
    {"partitioned", partitioned, 3, any_comm, uses_tags},
    {"pending_idup", pending_idup, 2, any_comm},
    {"freed_while_pending", freed_while_pending, 2, any_comm},
});

}  // namespace
}  // namespace test
