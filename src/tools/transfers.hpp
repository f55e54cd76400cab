// Sends and receives for when calls are watched: requests that count and check what they carry.
#pragma once

#include "comm/comm.hpp"

namespace chorus::tools {

enum class SendMode : std::uint8_t { standard, synchronous, buffered };

// None of these is started yet. A `blocking` one gives the program no handle, and no chance to touch the buffer.

Ref<Request> watched_send(Comm& comm, const Datatype& type, Endpoint& to, Envelope envelope, Buffer data, SendMode mode,
                          bool blocking);

/// With a `matched` message, it receives that one.
Ref<Request> watched_receive(Comm& comm, const Datatype& type, Envelope wanted, Buffer buffer, bool blocking,
                             Unexpected::Owned matched = {});

/// Both at once, with the status of the receive. It keeps `memory` for the send.
Ref<Request> watched_exchange(Comm& comm, Ref<Request> send, Ref<Request> receive, Scratch memory);

/// A matched probe has taken `message`.
void watch_matched_probe(Worker& worker, const Unexpected& message);

}  // namespace chorus::tools
