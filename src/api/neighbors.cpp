// Neighbourhood collectives.
#include "api/form.hpp"

namespace chorus::api {
namespace {

const Topology& topology_of(const Comm& comm) {
    if (!comm.topology) fail(Err::topology, "comm has no topology, so its ranks have no neighbours");
    return *comm.topology;
}

/// A buffer is not checked if there is no neighbour to use it for.
Blocks blocks_for(Form& form, const auto& data, const Adjacency& neighbors) {
    return neighbors.degree() > 0 ? form.blocks(data, neighbors.degree()) : Blocks();
}

void run(Form& form, const Catalog<Blocks, Blocks>& operation, const Blocks& outgoing, const auto& send,
         const auto& receive, Comm& comm) {
    const Blocks incoming = blocks_for(form, receive, comm.topology->sources);
    const auto describe = [&] {
        return CollectiveCall{Shape::neighbors, undefined, portions(outgoing, send), portions(incoming, receive)};
    };
    form.run(comm, describe, operation, {}, outgoing, incoming);
}

void gather(Form& form, const Catalog<Blocks, Blocks>& operation, const Data& send, const auto& receive, Comm& comm) {
    const Topology& topology = topology_of(comm);
    const Buffer own = topology.destinations.degree() > 0 ? form.buffer(send) : Buffer();
    run(form, operation, Blocks::repeating(own), send, receive, comm);
}

void exchange_with_neighbors(Form& form, const Catalog<Blocks, Blocks>& operation, const auto& send,
                             const auto& receive, Comm& comm) {
    run(form, operation, blocks_for(form, send, topology_of(comm).destinations), send, receive, comm);
}

void neighbor_allgather(Form& form, const Data& send, const Data& receive, Comm& comm) {
    gather(form, coll::neighbor_allgather, send, receive, comm);
}
void neighbor_allgatherv(Form& form, const Data& send, const auto& receive, Comm& comm) {
    gather(form, coll::neighbor_allgatherv, send, receive, comm);
}
void neighbor_alltoall(Form& form, const Data& send, const Data& receive, Comm& comm) {
    exchange_with_neighbors(form, coll::neighbor_alltoall, send, receive, comm);
}
void neighbor_alltoallv(Form& form, const auto& send, const auto& receive, Comm& comm) {
    exchange_with_neighbors(form, coll::neighbor_alltoallv, send, receive, comm);
}
void neighbor_alltoallw(Form& form, const auto& send, const auto& receive, Comm& comm) {
    exchange_with_neighbors(form, coll::neighbor_alltoallw, send, receive, comm);
}

}  // namespace
}  // namespace chorus::api

#include "generated/neighbors.inc"
