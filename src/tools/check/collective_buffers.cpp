#include "tools/check/collective_buffers.hpp"

#include <memory>

#include "tools/check/state.hpp"

namespace chorus::tools {
namespace {

std::vector<Buffer> buffers_of(const Comm& comm, const CollectiveCall& call, bool sending) {
    const Blocks& blocks = (sending ? call.sent : call.received).blocks;
    if (call.shape == CollectiveCall::Shape::none) return {blocks[0]};
    std::vector<Buffer> buffers;
    call.for_each_block(comm, sending, [&](int index, Rank partner) {
        // A rank's own block may be in place, and so neither read nor written.
        const bool own = (*comm.partners)[partner] == comm.worker.job.rank;
        if (!own && (buffers.empty() || buffers.back() != blocks[index])) buffers.push_back(blocks[index]);
    });
    return buffers;
}

}  // namespace

void BufferGuard::begin() {
    for (const Buffer& data : read) {
        const BufferClaim reading(data, *site, BufferClaim::Use::send);
        seals.emplace_back().set(data, *site);
    }
    for (const Buffer& buffer : written) claims.emplace_back(buffer, *site);
}

void BufferGuard::end(const Call& call) {
    for (Seal& seal : std::exchange(seals, {})) seal.verify(call);
    claims.clear();
}

void check_received_blocks(const Comm& comm, const CollectiveCall& call) {
    using Shape = CollectiveCall::Shape;
    std::vector<Buffer> blocks;
    if (call.shape == Shape::none) blocks.push_back(call.received.blocks[0]);
    call.for_each_block(comm, false, [&](int index, Rank partner) {
        const Buffer block = call.received.blocks[index];
        const bool own = call.shape != Shape::neighbors && !comm.inter() && partner == comm.rank();
        const bool stays_in_place = own && call.op == nullptr && call.sent.blocks[partner] == block;
        // A reduction has one result for all its partners.
        if (!stays_in_place && (call.op == nullptr || blocks.empty())) blocks.push_back(block);
    });
    check_written_once(blocks);
}

void check_buffers_are_free(const Comm& comm, const CollectiveCall& call) {
    const auto& [receives, origins, results] = process.check->claims;
    if (receives.empty() && origins.empty() && results.empty()) return;
    for (const bool sending : {true, false}) {
        for (const Buffer& buffer : buffers_of(comm, call, sending))
            const BufferClaim claim(buffer, current_site(),
                                    sending ? BufferClaim::Use::send : BufferClaim::Use::receive);
    }
}

void note_buffers(const Comm& comm, const CollectiveCall& call) {
    process.check->noted_guards[pthread_self()] = std::make_unique<BufferGuard>(
        BufferGuard{&current_site(), call.in_place ? std::vector<Buffer>() : buffers_of(comm, call, true),
                    buffers_of(comm, call, false)});
}

void guard_noted_buffers(const Request& request) {
    const auto noted = process.check->noted_guards.extract(pthread_self());
    // The call that noted them may have failed, and this be another.
    if (!noted || noted.mapped()->site != &current_site()) return;
    BufferGuard& guard = *process.check->guards.emplace_back(std::move(noted.mapped()));
    guard.request = request;
    guard.running = request.active();
    if (guard.running) guard.begin();
}

bool affects_guards(const Call& call) {
    constexpr std::string_view starts[] = {"MPI_Request_", "MPI_Start",     "MPI_Test",
                                           "MPI_Wait",     "MPIX_Continue", "MPIX_Wait"};
    return std::ranges::any_of(starts, [&](auto start) { return std::string_view(call.name()).starts_with(start); });
}

void review_guards(const Call& call) {
    const bool peeks = std::string_view(call.name()).starts_with("MPI_Request_get_status");
    std::erase_if(process.check->guards, [&](const std::unique_ptr<BufferGuard>& guard) {
        const Request& request = *guard->request;
        const bool freed = Object::find<Request>(request.number()) == nullptr;
        if (!std::exchange(guard->running, request.active()) && request.active()) guard->begin();
        if (freed || !request.active() || (peeks && request.done())) guard->end(call);
        return freed;
    });
}

}  // namespace chorus::tools
