// Sockets that a forked child does not keep. Its copy would hold a name or a port open after the parent has closed it.
#pragma once

#include "base/basics.hpp"
#include "os/descriptor.hpp"

namespace chorus {

class OwnSocket : Pinned {
public:
    explicit OwnSocket(Descriptor socket);
    ~OwnSocket();

    void replace(Descriptor socket);

    /// False in a child.
    explicit operator bool() const { return static_cast<bool>(socket_); }
    int operator*() const { return *socket_; }

private:
    Descriptor socket_;
};

}  // namespace chorus
