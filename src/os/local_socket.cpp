#include "os/local_socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/basics.hpp"

namespace chorus {
namespace {

class AbstractName {
public:
    explicit AbstractName(std::string_view name) {
        const std::string path = std::string(1, '\0').append("chorus/").append(name.substr(0, 90));
        size_ = offsetof(sockaddr_un, sun_path) + path.copy(address_.sun_path, sizeof address_.sun_path);
    }
    [[nodiscard]] const sockaddr* address() const { return reinterpret_cast<const sockaddr*>(&address_); }
    [[nodiscard]] socklen_t size() const { return size_; }

private:
    sockaddr_un address_{.sun_family = AF_UNIX};
    socklen_t size_;
};

/// A message's header, with room for one descriptor.
struct SocketMessage : Pinned {
    SocketMessage(const char* bytes, std::size_t size) : data{const_cast<char*>(bytes), size} {}

    iovec data;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr header{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = CMSG_LEN(sizeof(int))};
};

auto uninterrupted(auto call) {
    auto result = call();
    while (result < 0 && errno == EINTR) result = call();
    return result;
}

bool leads_to_this_user(int socket) {
    ucred other{};
    socklen_t size = sizeof other;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &other, &size) == 0 && other.uid == geteuid();
}

std::nullopt_t failure(int reason) {
    errno = reason;
    return std::nullopt;
}

}  // namespace

Descriptor listen_locally(std::string_view name) {
    const AbstractName place(name);
    Descriptor listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!listener || bind(*listener, place.address(), place.size()) != 0 || listen(*listener, SOMAXCONN) != 0)
        return {};
    return listener;
}

Descriptor accept_locally(int listener) {
    while (true) {
        Descriptor connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
        if (!connection || leads_to_this_user(*connection)) return connection;
    }
}

Descriptor connect_locally(std::string_view name, bool patient) {
    const AbstractName place(name);
    Descriptor connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (patient ? 0 : SOCK_NONBLOCK), 0));
    if (!connection || uninterrupted([&] { return connect(*connection, place.address(), place.size()); }) != 0)
        return {};
    if (!patient) fcntl(*connection, F_SETFL, 0);
    if (leads_to_this_user(*connection)) return connection;
    errno = EACCES;
    return {};
}

bool send_locally(int socket, std::string_view bytes, int attached) {
    SocketMessage packet(bytes.data(), bytes.size());
    cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
    rights->cmsg_len = CMSG_LEN(sizeof attached);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    store(CMSG_DATA(rights), attached);
    if (attached < 0) packet.header.msg_controllen = 0;
    return uninterrupted([&] { return sendmsg(socket, &packet.header, MSG_NOSIGNAL); }) >= 0;
}

std::optional<LocalMessage> receive_locally(int socket, bool patient) {
    LocalMessage message{.bytes = std::string(LocalMessage::longest, '\0')};
    SocketMessage packet(message.bytes.data(), message.bytes.size());
    const std::size_t room_for_rights = packet.header.msg_controllen;
    const int flags = MSG_CMSG_CLOEXEC | (patient ? 0 : MSG_DONTWAIT);
    const ssize_t size = up_to_true_end([&] {
        packet.header.msg_controllen = room_for_rights;
        return uninterrupted([&] { return recvmsg(socket, &packet.header, flags); });
    });
    if (size < 0) return std::nullopt;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
        message.attached = Descriptor(load<int>(CMSG_DATA(rights)));
    }
    if (size == 0) return failure(ECONNRESET);
    if ((packet.header.msg_flags & MSG_TRUNC) != 0) return failure(EMSGSIZE);
    if ((packet.header.msg_flags & MSG_CTRUNC) != 0) return failure(EMFILE);
    message.bytes.resize(size);
    return message;
}

}  // namespace chorus
