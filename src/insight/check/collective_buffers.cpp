#include "insight/check/collective_buffers.hpp"

#include <list>
#include <memory>
#include <optional>

#include "insight/check/buffers.hpp"

namespace chorus::insight {
namespace {

struct Guard {
    const Site* site;
    std::vector<Buffer> read;
    std::vector<Buffer> written;
    Ref<const Request> request = {};  ///< It keeps the buffers' datatypes.
    bool running = false;
    std::list<Seal> seals = {};
    std::list<BufferClaim> claims = {};

    void begin() {
        for (const Buffer& data : read) seals.emplace_back().set(data, *site);
        for (const Buffer& buffer : written) claims.emplace_back(buffer, *site);
    }

    void end(const Call& call) {
        for (Seal& seal : std::exchange(seals, {})) seal.verify(call);
        claims.clear();
    }
};

/// From when a call notes its buffers until it has made its request. It may run a reduction operation in between, and
/// so let other threads in.
thread_local std::unique_ptr<Guard> noted;
constinit Immortal<std::vector<std::unique_ptr<Guard>>> guards;

std::vector<Buffer> buffers_of(const Comm& comm, const CollectiveCall& call, bool sending) {
    const Blocks& blocks = (sending ? call.sent : call.received).blocks;
    if (call.shape == CollectiveCall::Shape::none) return {blocks[0]};
    std::vector<Buffer> buffers;
    call.for_each_block(comm, sending, [&](int index, Rank partner) {
        // A rank's own block may be in place, and so neither read nor written.
        const bool own = (*comm.partners)[partner] == job().rank;
        if (!own && (buffers.empty() || buffers.back() != blocks[index])) buffers.push_back(blocks[index]);
    });
    return buffers;
}

}  // namespace

void note_buffers(const Comm& comm, const CollectiveCall& call) {
    noted = std::make_unique<Guard>(Guard{&current_site(),
                                          call.in_place ? std::vector<Buffer>() : buffers_of(comm, call, true),
                                          buffers_of(comm, call, false)});
}

void guard_noted_buffers(const Request& request) {
    // The call that noted them may have failed, and this be another.
    if (!noted || noted->site != &current_site()) return;
    Guard& guard = *guards->emplace_back(std::move(noted));
    guard.request = request;
    guard.running = request.active();
    if (guard.running) guard.begin();
}

void review_guards(const Call& call) {
    const std::string_view name = call.name();
    const bool peeks = name.starts_with("MPI_Request_get_status");
    if (!peeks && name != "MPI_Request_free" && !name.starts_with("MPI_Wait") && !name.starts_with("MPI_Test") &&
        !name.starts_with("MPI_Start")) {
        return;
    }
    std::erase_if(*guards, [&](const std::unique_ptr<Guard>& guard) {
        const Request& request = *guard->request;
        const bool freed = Object::find<Request>(request.number()) == nullptr;
        if (!std::exchange(guard->running, request.active()) && request.active()) guard->begin();
        if (freed || !request.active() || (peeks && request.done())) guard->end(call);
        return freed;
    });
}

}  // namespace chorus::insight
