// A rank takes the memory of an allocated window only from the member that has made it.
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "one_sided/windows.hpp"

namespace test {
namespace {

/// The name at which `process` waits for a window's memory, or nothing. Other jobs have such sockets too.
std::string window_socket_of(pid_t process) {
    std::set<std::string> own;
    std::error_code closed_meanwhile;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/" + show(process) + "/fd"))
        own.insert(read_symlink(entry, closed_meanwhile));
    std::ifstream table("/proc/net/unix");
    for (std::string line; getline(table, line);) {
        const std::size_t name = line.find(" @chorus/window/");
        if (name == std::string::npos) continue;
        const std::size_t inode = line.rfind(' ', name - 1) + 1;
        if (own.contains("socket:[" + line.substr(inode, name - inode) + "]")) return line.substr(name + 2);
    }
    return {};
}

/// Says whether anybody was listening.
bool send_another_file(const std::string& name) {
    sockaddr_un address{.sun_family = AF_UNIX};
    const socklen_t length = offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, name.size());
    const int connection = socket(AF_UNIX, SOCK_SEQPACKET, 0), file = memfd_create("another window's", 0);
    CHECK_EQ(ftruncate(file, 1 << 20), 0);
    char words[32] = {};
    iovec data{words, sizeof words};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof file)] = {};
    const msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    *rights = {.cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &file, sizeof file);
    const bool sent =
        connect(connection, reinterpret_cast<sockaddr*>(&address), length) == 0 && sendmsg(connection, &message, 0) > 0;
    for (const int descriptor : {connection, file}) close(descriptor);
    return sent;
}

}  // namespace

CASE(a_file_that_comes_first_is_passed_over) {
    pid_t listener = getpid();
    MPI_Bcast(&listener, 1, MPI_INT, 1, MPI_COMM_WORLD);
    for (int tries = 0; rank == 0; ++tries, usleep(1000)) {
        const std::string name = window_socket_of(listener);
        if (!name.empty() && send_another_file(name)) break;
        CHECK(tries < 30'000);
    }
    const Window window(MPI_WIN_FLAVOR_SHARED, 1);
    MPI_Win_fence(0, window);
    MPI_Put(&size, 1, MPI_INT, window.right(), 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK_EQ(window[0], size);
}

}  // namespace test
