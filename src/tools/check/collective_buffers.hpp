// The buffers of nonblocking and persistent collectives, guarded as those of sends and receives are. Their requests are
// looked over after each call that may start or complete one, so that the requests themselves need know nothing.
#pragma once

#include <list>

#include "engine/progress/call.hpp"
#include "tools/check/buffers.hpp"
#include "tools/collective_call.hpp"

namespace chorus::tools {

/// The buffers of one request.
struct BufferGuard {
    void begin();
    void end(const Call& call);

    const Site* site;
    std::vector<Buffer> read;
    std::vector<Buffer> written;
    Ref<const Request> request = {};  ///< It keeps the buffers' datatypes.
    bool running = false;
    std::list<Seal> seals = {};
    std::list<BufferClaim> claims = {};
};

/// Reports it if the blocks that the call in progress is to fill overlap themselves or each other.
void check_received_blocks(const Comm& comm, const CollectiveCall& call);

/// Reports it if a blocking call uses the buffer of a pending receive or one-sided access.
void check_buffers_are_free(const Comm& comm, const CollectiveCall& call);

/// These belong to the request that this call goes on to make.
void note_buffers(const Comm& comm, const CollectiveCall& call);
void guard_noted_buffers(const Request& request);

/// Whether the call may have started or completed a request, and so has to review the guards at its end.
bool affects_guards(const Call& call);
void review_guards(const Call& call);

}  // namespace chorus::tools
