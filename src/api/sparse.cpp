// The exchange in which receivers do not know their senders.
#include "api/entry.hpp"
#include "coll/sparse_exchange.hpp"
#include "rma/allocations.hpp"
#include "tools/collective_call.hpp"

namespace chorus::api {
namespace {

PoolVector<SparseBlock> checked_blocks(Span<const MPIX_Sparse_block> given, const Datatype& type, const Comm& comm) {
    PoolVector<SparseBlock> blocks;
    blocks.reserve(given.size());
    for (int i = 0; i < given.count(); ++i) {
        const Named<Rank> rank = Mapped<RankFamily>::in(given[i].rank, "rank");
        if (rank.value == proc_null) continue;
        try {
            const Count count = not_negative<Count>(given[i].count, "count", Err::count);
            if (Count bytes = 0; __builtin_mul_overflow(count, type.size(), &bytes))
                fail(Err::count, "count is {}, which makes a buffer whose size overflows 64 bits", count);
            blocks.push_back({partner(rank, comm), Memory::in(given[i].buf, "buf").array(count, type)});
        } catch (const Error& error) {
            throw Error(error.code(), text("{}.{}", given.name_of(i).spelled(), error.what()));
        }
    }
    return blocks;
}

Count elements_in(const SparseBlock& block, const Datatype& type) {
    const Count bytes = block.data.size();
    if (bytes == 0) return 0;
    if (type.size() == 0 || bytes % type.size() != 0) {
        fail(Err::type, "rank {} sends {} bytes, which is no whole number of recvtype, whose size is {}", block.partner,
             bytes, type.size());
    }
    return bytes / type.size();
}

/// The memory of an array, measured from its address. That has room for padding, and for a datatype that reaches
/// backwards or past its extent.
Datatype::Bounds bounds_of_array(Count elements, const Datatype& type) {
    if (elements == 0) return {};
    const Aint last = checked_product(elements - 1, type.extent());
    const auto [lower, upper] = std::minmax<Aint>(
        {0, type.bounds().lower, type.bounds().upper, type.true_bounds().lower, type.true_bounds().upper});
    return {checked_sum(lower, std::min<Aint>(last, 0)), checked_sum(upper, std::max<Aint>(last, 0))};
}

using Allocation = std::unique_ptr<MPIX_Sparse_block, decltype([](void* base) { rma::free_block(base); })>;

/// One block of MPI_Alloc_mem: the list for the program, and behind it one array with all the data.
Allocation place_blocks(std::span<SparseBlock> incoming, const Datatype& type) {
    if (incoming.empty()) return {};
    Count elements = 0;
    for (const SparseBlock& block : incoming) elements += elements_in(block, type);
    const auto [lower, upper] = bounds_of_array(elements, type);
    const Count list_bytes = std::ssize(incoming) * Count{sizeof(MPIX_Sparse_block)};
    const Count array_offset = round_up(checked_sum(list_bytes, -lower), cache_line);
    const Count bytes = checked_sum(array_offset, upper);
    Allocation list(static_cast<MPIX_Sparse_block*>(rma::allocate_block(bytes, cache_line)));
    if (!list) {
        fail(Err::no_mem, "{} elements of recvtype have come and span {} bytes, which is more memory than there is",
             elements, bytes);
    }
    MPIX_Sparse_block* entry = list.get();
    std::byte* next = displace(entry, array_offset);
    for (SparseBlock& block : incoming) {
        const Count count = elements_in(block, type);
        *entry++ = {block.partner, count, next};
        block.data = {next, count, type};
        next = displace(next, count * type.extent());
    }
    return list;
}

/// An exchange uses the library's own collectives. On `comm` itself, a constructor's could stand in for them.
Comm& hidden_duplicate(Comm& comm) {
    if (!comm.sparse_exchanges) {
        const std::uint64_t lineage = mix(comm.context(Channel::point_to_point), 0);
        comm.sparse_exchanges = make<Comm>(lineage, comm.group, comm.inter() ? comm.partners : nullptr);
        comm.sparse_exchanges->revoke_with(comm);
    }
    comm.sparse_exchanges->name = comm.name;  // For reports.
    return *comm.sparse_exchanges;
}

void sparse_alltoallv(int /*nsend*/, Span<const MPIX_Sparse_block> given, const Datatype& send_type, int& count,
                      MPIX_Sparse_block*& result, const Datatype& receive_type, Comm& comm) {
    count = 0;
    result = nullptr;
    // Another thread may free them during the wait.
    const std::array held{Ref<const Datatype>(send_type), Ref<const Datatype>(receive_type)};
    const PoolVector<SparseBlock> outgoing = checked_blocks(given, send_type, comm);
    // What each rank receives is known only later, so --check first compares just the call.
    announce_construction(comm, undefined, true);

    Allocation list;
    int received = 0;
    sparse_exchange(hidden_duplicate(comm), outgoing, [&](std::span<SparseBlock> incoming) {
        if (process.watching) tools::watch_sparse_exchange(comm, outgoing, send_type, incoming, receive_type);
        list = place_blocks(incoming, receive_type);
        received = static_cast<int>(incoming.size());
    });
    count = received;
    result = list.release();
}

}  // namespace
}  // namespace chorus::api

#include "generated/sparse.inc"
