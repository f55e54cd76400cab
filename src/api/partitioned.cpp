// Partitioned point-to-point communication.
#include "engine/request/partitioned.hpp"

#include <ranges>

#include "api/entry.hpp"
#include "engine/progress/wait.hpp"
#include "tools/check/memory_uses.hpp"

namespace chorus::api {
namespace {

enum class Side : std::uint8_t { send, receive };

Envelope match(Side side, Named<Rank> other, Named<int> tag, Comm& comm) {
    if (other.value != proc_null) partner(other, comm);
    if (tag.value == any_tag) fail(Err::tag, "tag is MPI_ANY_TAG, which a partitioned message cannot have");
    return {comm.context(Channel::partitioned), side == Side::send ? comm.rank() : other.value,
            not_negative(tag.value, tag.name, Err::tag)};
}

template <class CountType>
Typed checked(Memory memory, int partitions, Named<CountType> count, Named<MPI_Datatype> type) {
    return Data{memory, {count.value, count.name}, type}.checked(partitions);
}

template <class CountType>
void psend_init(Memory memory, int partitions, Named<CountType> count, Named<MPI_Datatype> type, Named<Rank> dest,
                Named<int> tag, Comm& comm, const Hints& /*hints*/, HandleOut<Request> request) {
    const Typed data = checked(memory, partitions, count, type);
    const Envelope envelope = match(Side::send, dest, tag, comm);
    request.set(make<PartitionedSend>(comm.worker, comm, comm, *data.type, data.buffer, partitions, envelope,
                                      dest.value != proc_null ? &comm.endpoint_at(dest.value) : nullptr));
}

template <class CountType>
void precv_init(Memory memory, int partitions, Named<CountType> count, Named<MPI_Datatype> type, Named<Rank> source,
                Named<int> tag, Comm& comm, const Hints& /*hints*/, HandleOut<Request> request) {
    const Typed room = checked(memory, partitions, count, type);
    const Envelope envelope = match(Side::receive, source, tag, comm);
    if (process.checking) tools::check_receive_buffer(room.buffer);
    request.set(make<PartitionedReceive>(comm.worker, comm, comm, *room.type, room.buffer, partitions, envelope,
                                         source.value != proc_null ? (*comm.partners)[source.value] : 0));
}

template <class Partitioned>
Partitioned& made_by(const char* call, Request& request, auto& entry) {
    if (request.scope) entry.raise_on(*request.scope);
    auto* partitioned = dynamic_cast<Partitioned*>(&request);
    if (partitioned == nullptr) fail(Err::request, "request was not made by {}", call);
    return *partitioned;
}

PartitionedSend& started_send(Request& request) {
    auto& send = made_by<PartitionedSend>("MPI_Psend_init", request, Query::current());
    if (send.has_receiver() && !send.active())
        fail(Err::request, "request is inactive; call MPI_Start before marking partitions ready");
    return send;
}

int checked_partition(int partition, Name name, const PartitionedRequest& request) {
    if (partition < 0 || partition >= request.partitioning.partitions)
        fail(Err::arg, "{} is {}, but the request has {} partitions", name.spelled(), partition,
             request.partitioning.partitions);
    return partition;
}

/// Takes the lock only if it falls to this thread to send, and then keeps it for the other partitions.
void mark_ready(PartitionedSend& send, const auto& partitions) {
    if (!send.has_receiver()) return;
    const Number number = send.number();
    std::optional<Entry> locked;
    for (const int partition : partitions) {
        if (!send.mark_ready(partition)) continue;
        if (!locked) locked.emplace(Call::current()->name(), nullptr);
        // If it has been aborted meanwhile, a thread that waited for it may have freed it.
        if (Object::find<Request>(number) == nullptr) fail(Err::request, "request was freed during this call");
        send.send_marked();
    }
}

void pready(int partition, Request& request) {
    PartitionedSend& send = started_send(request);
    mark_ready(send, std::array{checked_partition(partition, "partition", send)});
}

void pready_range(int low, int high, Request& request) {
    PartitionedSend& send = started_send(request);
    if (checked_partition(low, "partition_low", send) > checked_partition(high, "partition_high", send))
        fail(Err::arg, "partition_low is {}, which is above partition_high, {}", low, high);
    mark_ready(send, std::views::iota(low, high + 1));
}

void pready_list(int /*length*/, Span<const int> partitions, Request& request) {
    PartitionedSend& send = started_send(request);
    for (std::size_t i = 0; i < partitions.size(); ++i) checked_partition(partitions[i], partitions.name_of(i), send);
    mark_ready(send, partitions);
}

void parrived(Named<MPI_Request> handle, int partition, int& flag) {
    flag = 1;
    if (is_null<Request>(handle.value)) return;
    const Ref<PartitionedReceive> receive =
        made_by<PartitionedReceive>("MPI_Precv_init", object<Request>(handle.value, handle.name), Entry::current());
    checked_partition(partition, "partition", *receive);
    flag = test(worker(), [&] { return !receive->active() || receive->arrived(partition); }, *receive);
    if (const ErrorCode error = flag != 0 && receive->active() ? receive->failure() : 0; error != 0) {
        flag = 0;
        throw error_with(error);
    }
}

}  // namespace
}  // namespace chorus::api

#include "generated/partitioned.inc"
