// The algorithm is NBX (Hoefler, Siebert and Lumsdaine, 2010). A rank enters a nonblocking barrier once all its
// synchronous sends have been matched, and receives whatever comes until that barrier is over.
#include "coll/sparse_exchange.hpp"

#include <list>

#include "coll/operations.hpp"
#include "coll/select/selection.hpp"

namespace chorus {

std::map<Rank, std::vector<std::byte>> sparse_exchange(Comm& comm, const std::map<Rank, Buffer>& outgoing) {
    Worker& worker = comm.worker;
    const Envelope anyone{comm.context(Channel::collective), any_source,
                          Selection::of(comm).next_tag(Selection::internal)};
    const Ref<Request> barrier = make_request<Selection::internal>(comm, coll::barrier, {}, false, {});
    std::list<Send> sends;
    std::map<Rank, std::vector<std::byte>> incoming;

    const auto receive_until = [&](const Operation& operation) {
        while (true) {
            wait_until(
                worker, [&] { return operation.done() || worker.unexpected.peek(anyone) != nullptr; },
                [&](Needs& needs) { needs.add(comm, anyone.tag); });
            const Unexpected::Owned message = worker.unexpected.take(anyone);
            if (!message) break;
            std::vector<std::byte>& block = incoming[message->envelope.source];
            block.resize(message->size);
            Receive receive(worker, anyone, bytes_of_all(block));
            receive.accept(*message);
            wait_for(worker, receive);
            if (receive.status.error != 0) throw error_with(receive.status.error);
        }
        if (operation.status.error != 0) throw error_with(operation.status.error);
    };

    try {
        for (const auto& [rank, block] : outgoing)
            sends.emplace_back(comm.endpoint_at(rank), Envelope{anyone.context, comm.rank(), anyone.tag}, block, true)
                .start();
        for (const Send& send : sends) receive_until(send);
        barrier->start();
        receive_until(barrier->operation());
    } catch (const std::exception& exception) {
        for (Send& send : sends) {
            send.abort(code_of(exception));
            wait_for(worker, send);
        }
        if (barrier->active()) barrier->abandon(worker);
        throw;
    }
    barrier->collect();
    return incoming;
}

}  // namespace chorus
