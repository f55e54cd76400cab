// The ways of a long message to a buffer in a GPU's memory.
//
// Within a node the RTS carries an offer: a handle to the sender's allocation. The receiver maps that, copies from
// device to device, and sends a FIN. If the driver refuses either side, the receiver sends a CTS as for any message,
// and the chunks are staged.
#pragma once

#include "engine/endpoint.hpp"
#include "engine/protocol/frames.hpp"

namespace chorus {

/// The sender cannot take it back, just as with a key for RDMA.
struct IpcRegistration final : Registration {
    IpcOffer offer{};
};

/// Null if the data cannot be offered to that peer, or is too short for that to pay.
[[gnu::noinline]] std::unique_ptr<IpcRegistration> offer_by_ipc(const Endpoint& to, const Buffer& data);

/// Says whether `place` has been filled.
[[gnu::noinline]] bool read_by_ipc(const Endpoint& sender, const IpcOffer& offer, const Buffer& place);

/// Lets go of other processes' memory, which they cannot otherwise give back to their GPUs.
void close_ipc_mappings();

/// Puts a chunk at the start of `rest`, which is the receive's buffer from there to the message's end. That may take
/// effect only with the `last` chunk to come. Throws gpu::Failure.
[[gnu::noinline]] void stage_chunk(const Operation& receive, const Buffer& rest, const Arrival& chunk, bool last);

/// For a receive that is over, in whatever way. The driver has then stopped using its buffer.
[[gnu::noinline]] void end_staging(const Operation& receive);

}  // namespace chorus
