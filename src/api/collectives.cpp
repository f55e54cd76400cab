// Collectives that move data.
#include "api/form.hpp"

namespace chorus::api {
namespace {

void barrier(Form& form, Comm& comm) {
    form.run(comm, [] { return CollectiveCall{}; }, coll::barrier, {});
}

void bcast(Form& form, const Data& data, Named<Rank> root, Comm& comm) {
    const Rooted role(root, comm);
    const Buffer buffer = role.root != proc_null ? form.buffer(data) : Buffer();
    const auto describe = [&] {
        return CollectiveCall{Shape::from_root, role.root, portions(buffer, data), portions(buffer, data), true};
    };
    form.run(comm, describe, coll::bcast, {.bytes = buffer.size()}, buffer, role.root);
}

/// Programs often pass a rank's own block of the other buffer instead of MPI_IN_PLACE, which does no harm. Another
/// rank's block would be overwritten while it is in use.
void require_apart(const Memory& own_memory, const Buffer& own, const Memory& all_memory, const Blocks& all,
                   const Comm& comm) {
    if (own_memory.address != all_memory.address || own.empty() || comm.inter() || own == all[comm.rank()]) return;
    for (Rank rank = 0; rank < comm.size(); ++rank) {
        if (own == all[rank]) refuse_alias(own_memory, all_memory);
    }
}

/// In place, a rank's own block has the datatype of all of them.
Portions own_portions(const Buffer& own, const Data& own_data, const auto& all_data) {
    return own_data.memory.in_place() ? portions(Blocks::repeating(own), all_data) : portions(own, own_data);
}

/// The arguments of a gather or scatter: each rank's own block, and at the root all blocks.
template <class All>
struct Star {
    Star(Form& form, const Data& own_data, const All& all_data, Named<Rank> given_root, const Comm& comm)
        : own_data(own_data), all_data(all_data) {
        const Rooted role(given_root, comm);
        root = role.root;
        if (role.is_root) all = form.blocks(all_data, comm.partners->size());
        if (role.has_own_block) own = role.is_root && own_data.memory.in_place() ? all[root] : form.buffer(own_data);
        if (role.is_root) require_apart(own_data.memory, own, all_data.memory, all, comm);
        if (std::is_same_v<All, Data>) key.bytes = role.is_root ? all[0].size() : own.size();
    }

    [[nodiscard]] auto described_as(Shape shape) const {
        return [this, shape] {
            CollectiveCall call{shape, root, own_portions(own, own_data, all_data), portions(all, all_data)};
            if (shape == Shape::from_root) std::swap(call.sent, call.received);
            return call;
        };
    }

    const Data& own_data;
    const All& all_data;
    Buffer own;
    Blocks all;
    Rank root;
    SelectionKey key;
};

void gather(Form& form, const Data& send, const Data& receive, Named<Rank> root, Comm& comm) {
    const Star star(form, send, receive, root, comm);
    form.run(comm, star.described_as(Shape::to_root), coll::gather, star.key, star.own, star.all, star.root);
}

void gatherv(Form& form, const Data& send, const auto& receive, Named<Rank> root, Comm& comm) {
    const Star star(form, send, receive, root, comm);
    form.run(comm, star.described_as(Shape::to_root), coll::gatherv, star.key, star.own, star.all, star.root);
}

void scatter(Form& form, const Data& send, const Data& receive, Named<Rank> root, Comm& comm) {
    const Star star(form, receive, send, root, comm);
    form.run(comm, star.described_as(Shape::from_root), coll::scatter, star.key, star.all, star.own, star.root);
}

void scatterv(Form& form, const auto& send, const Data& receive, Named<Rank> root, Comm& comm) {
    const Star star(form, receive, send, root, comm);
    form.run(comm, star.described_as(Shape::from_root), coll::scatterv, star.key, star.all, star.own, star.root);
}

template <class All>
void allgather(Form& form, const Data& send, const All& receive, Comm& comm) {
    constexpr bool uniform = std::is_same_v<All, Data>;
    const int ranks = comm.partners->size();
    const Blocks all = form.blocks(receive, ranks);
    const Buffer own = in_place(send.memory, comm) ? all[comm.rank()] : form.buffer(send);
    require_apart(send.memory, own, receive.memory, all, comm);
    const auto describe = [&] {
        return CollectiveCall{Shape::all_to_all, undefined, own_portions(own, send, receive), portions(all, receive)};
    };
    form.run(comm, describe, uniform ? coll::allgather : coll::allgatherv,
             {.bytes = uniform ? all[0].size() : all.total_size(ranks) / ranks}, own, all);
}

void allgatherv(Form& form, const Data& send, const auto& receive, Comm& comm) { allgather(form, send, receive, comm); }

void exchange(Form& form, const Catalog<Blocks, Blocks>& operation, const auto& send, const auto& receive, Comm& comm) {
    const int ranks = comm.partners->size();
    const bool one_buffer = in_place(send.memory, comm);
    const Blocks incoming = form.blocks(receive, ranks);
    const Blocks outgoing = one_buffer ? incoming : form.blocks(send, ranks);
    if (send.memory.address == receive.memory.address && !comm.inter()) {
        // One base address is fine with displacements that keep the blocks apart, so look at the blocks.
        for (Rank rank = 0; rank < ranks; ++rank) {
            if (!incoming[rank].empty() && incoming[rank] == outgoing[rank]) refuse_alias(send.memory, receive.memory);
        }
    }
    const auto describe = [&] {
        return CollectiveCall{.shape = Shape::all_to_all,
                              .sent = portions(outgoing, one_buffer ? receive : send),
                              .received = portions(incoming, receive),
                              .in_place = one_buffer};
    };
    form.run(comm, describe, operation,
             {.bytes = operation.sized ? incoming[0].size() : SelectionKey::unknown, .in_place = one_buffer}, outgoing,
             incoming);
}

void alltoall(Form& form, const Data& send, const Data& receive, Comm& comm) {
    exchange(form, coll::alltoall, send, receive, comm);
}
void alltoallv(Form& form, const auto& send, const auto& receive, Comm& comm) {
    exchange(form, coll::alltoallv, send, receive, comm);
}
void alltoallw(Form& form, const auto& send, const auto& receive, Comm& comm) {
    exchange(form, coll::alltoallw, send, receive, comm);
}

}  // namespace
}  // namespace chorus::api

#include "generated/collectives.inc"
