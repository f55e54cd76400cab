// Links that begin with a connection, made on first use. Over TCP it carries the frames. Over a Unix socket, between
// two jobs on one machine, it hands over the inboxes that carry them, and then only tells each when the other has gone.
#pragma once

#include <map>

#include "transport/tcp/reception.hpp"

namespace chorus {

class SocketTransport : Pinned {
public:
    SocketTransport(ShmTransport& shared_memory, Recipient recipient, Directory directory);

    /// The link must last as long as the transport.
    [[nodiscard]] std::unique_ptr<Link> connect(PeerId id, ProcessId identity);

    /// Closes the connection, if there is one, without losing what is on its way in either direction.
    void hang_up(ProcessId identity);

    /// Tells every peer that we may exit. Call it until it says that they have all that we sent.
    bool take_leave();

    Reception reception;

private:
    class Connection;

    void admit(Parley& parley);
    void look_for_cut_links();

    ShmTransport& shared_memory_;
    Recipient recipient_;
    Directory directory_;
    std::map<ProcessId, Connection*> connections_;
    Alarm next_look_;
};

}  // namespace chorus
