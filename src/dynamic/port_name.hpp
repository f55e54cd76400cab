// A port's name, which is all that another process needs to reach it:
// "chorus<protocol>:<id, machine and secret in hexadecimal>:<TCP port>:<addresses, separated by commas>".
#pragma once

#include "transport/tcp/sockets.hpp"

namespace chorus {

struct PortName {
    /// What fits MPI_MAX_PORT_NAME in every binary interface.
    static constexpr std::size_t longest = 255;

    struct Key {
        std::uint64_t id;
        std::uint64_t machine;
        std::array<std::uint64_t, 2> secret;
    };

    Key key{};
    std::uint16_t tcp_port = 0;
    std::vector<IpAddress> addresses;

    /// Allows white space around it, as a name that was read from a file has. Fails if it is not one.
    static PortName parse(std::string_view name);

    /// With as many of the addresses as fit.
    [[nodiscard]] std::string spelled() const;

    [[nodiscard]] std::string local_socket() const;
};

}  // namespace chorus
