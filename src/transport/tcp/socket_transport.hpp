// Links that begin with a connection, made on first use. Over TCP it carries the frames. Over a Unix socket, between
// two jobs on one machine, it hands over the inboxes that carry them, and then only tells each when the other has gone.
#pragma once

#include <map>

#include "process/pooled.hpp"
#include "transport/network.hpp"
#include "transport/tcp/listener.hpp"

namespace chorus {

class SocketTransport : Pinned {
public:
    SocketTransport(SocketContext context, ShmTransport& shared_memory, NetworkUser& user);

    /// The link must last as long as the transport.
    [[nodiscard]] std::unique_ptr<Link> connect(PeerId id, ProcessId identity);

    /// Closes the connection, if there is one, without losing what is on its way in either direction.
    void hang_up(ProcessId identity);

    /// Tells every peer that we may exit. Call it until it says that they have all that we sent.
    bool close();

    /// For a checkpoint, once the links to the job's ranks have been destroyed. It stops listening for them too.
    void forget_own_job();

    Listener listener;

private:
    class Connection;

    void admit(Handshake& handshake);
    void look_for_cut_links();

    SocketContext context_;
    ShmTransport& shared_memory_;
    NetworkUser& user_;
    std::map<ProcessId, Connection*> connections_;
    Scratch spare_buffer_;  ///< For the readers.
    Alarm next_look_;
};

}  // namespace chorus
