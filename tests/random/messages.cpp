// Activities that send and receive the messages of a Traffic.
#include <deque>
#include <thread>

#include "random/traffic.hpp"

namespace test {
namespace {

/// By Mode.
constexpr std::array blocking_sends = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
constexpr std::array nonblocking_sends = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
constexpr std::array persistent_sends = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init};

/// The requests and buffers of one process's sends, or of its receives.
struct Posted {
    void add_sends(Step& step, const Traffic& traffic, const decltype(nonblocking_sends)& calls) {
        for (const Message& message : traffic.outgoing()) {
            const Buffer& buffer = buffers.emplace_back(step, traffic.data(message));
            calls[message.mode](TRIPLE(buffer), traffic.destination(message), message.tag, step.comm.handle,
                                &requests.emplace_back());
        }
    }

    void add_receives(Step& step, const Traffic& traffic, decltype(MPI_Irecv)* call) {
        for (const Message& message : traffic.incoming()) {
            const Buffer& buffer = buffers.emplace_back(step, traffic.capacity());
            call(TRIPLE(buffer), traffic.source(message), traffic.tag(message), step.comm.handle,
                 &requests.emplace_back());
        }
    }

    void complete_receives(Step& step, Traffic& traffic) {
        const std::vector<MPI_Status> statuses = step.complete(requests);
        for (std::size_t i = 0; i < statuses.size(); ++i) traffic.check_arrival(statuses[i], buffers[i]);
    }

    /// One by one, since MPI_Startall may choose any order, and the order decides what matches.
    void start() {
        for (MPI_Request& request : requests) MPI_Start(&request);
    }

    void free_requests() {
        for (MPI_Request& request : requests) MPI_Request_free(&request);
    }

    std::deque<Buffer> buffers;
    std::vector<MPI_Request> requests;
};

/// Blocks until it has one message, which it may probe for first.
void receive_one(Step& step, Traffic& traffic, const Message& message) {
    enum { at_once, probe, iprobe, mprobe, improbe };
    const int way = step.own.between(at_once, improbe);
    const int source = traffic.source(message);
    const int tag = traffic.tag(message);
    MPI_Comm comm = step.comm.handle;
    MPI_Status status;
    MPI_Message matched = MPI_MESSAGE_NULL;
    if (way == probe) MPI_Probe(source, tag, comm, &status);
    if (way == mprobe) MPI_Mprobe(source, tag, comm, &matched, &status);
    for (int found = 0; (way == iprobe || way == improbe) && found == 0;) {
        if (way == iprobe) MPI_Iprobe(source, tag, comm, &found, &status);
        if (way == improbe) MPI_Improbe(source, tag, comm, &found, &matched, &status);
        if (found == 0) std::this_thread::yield();
    }

    int length = traffic.capacity();
    if (way != at_once) MPI_Get_count(&status, MPI_UNSIGNED, &length);
    Buffer buffer(step, length);
    if (way == at_once) {
        MPI_Recv(TRIPLE(buffer), source, tag, comm, &status);
    } else if (way == mprobe) {
        MPI_Mrecv(TRIPLE(buffer), &matched, &status);
    } else if (way == improbe) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Imrecv(TRIPLE(buffer), &matched, &request);
        MPI_Wait(&request, &status);
    } else {
        MPI_Recv(TRIPLE(buffer), status.MPI_SOURCE, status.MPI_TAG, comm, &status);
    }
    traffic.check_arrival(status, buffer);
}

/// All go through the messages in one order. A receive from any source would upset that order.
Activity blocking_messages(Step& step) {
    Traffic traffic(step, false, false);
    for (const Message& message : traffic.all()) {
        if (message.from == rank) {
            const Buffer buffer(step, traffic.data(message));
            if (message.to == rank) {
                Buffer received(step, traffic.capacity());
                MPI_Status status;
                MPI_Sendrecv(TRIPLE(buffer), traffic.destination(message), message.tag, TRIPLE(received),
                             traffic.source(message), traffic.tag(message), step.comm.handle, &status);
                traffic.check_arrival(status, received);
            } else {
                blocking_sends[message.mode](TRIPLE(buffer), traffic.destination(message), message.tag,
                                             step.comm.handle);
            }
        } else if (message.to == rank) {
            receive_one(step, traffic, message);
        }
    }
    co_return;
}

Activity expected_messages(Step& step) {
    const bool surely_posted = step.random.one_in(2);
    Traffic traffic(step, true, surely_posted);
    Posted receives;
    Posted sends;
    receives.add_receives(step, traffic, MPI_Irecv);
    if (surely_posted) MPI_Barrier(step.comm.handle);
    co_await other_steps;
    sends.add_sends(step, traffic, nonblocking_sends);
    co_await other_steps;
    step.complete(sends.requests);
    receives.complete_receives(step, traffic);
}

Activity unexpected_messages(Step& step) {
    Traffic traffic(step, true, false);
    Posted sends;
    sends.add_sends(step, traffic, nonblocking_sends);
    co_await other_steps;
    for (const Message& message : traffic.incoming()) receive_one(step, traffic, message);
    step.complete(sends.requests);
}

Activity persistent_messages(Step& step) {
    Traffic traffic(step, true, true);
    const std::vector<Message> outgoing = traffic.outgoing();
    Posted receives;
    Posted sends;
    receives.add_receives(step, traffic, MPI_Recv_init);
    sends.add_sends(step, traffic, persistent_sends);
    for (const int rounds = step.random.between(1, 3); step.round < rounds; ++step.round) {
        for (std::size_t i = 0; i < outgoing.size(); ++i) sends.buffers[i].fill(traffic.data(outgoing[i]));
        receives.start();
        MPI_Barrier(step.comm.handle);  // For ready sends, and to keep the rounds apart.
        sends.start();
        co_await other_steps;
        receives.complete_receives(step, traffic);
        step.complete(sends.requests);
        traffic.flush();
    }
    receives.free_requests();
    sends.free_requests();
}

const bool messages_added = add_activities({
    {"blocking_messages", blocking_messages, 5, any_comm, uses_tags},
    {"expected_messages", expected_messages, 5, any_comm, uses_tags},
    {"unexpected_messages", unexpected_messages, 5, any_comm, uses_tags},
    {"persistent_messages", persistent_messages, 3, any_comm, uses_tags},
});

}  // namespace
}  // namespace test
