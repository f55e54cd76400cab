#include "os/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace chorus {

Descriptor::~Descriptor() {
    const int reason = errno;  // A failure is often still to be reported when its descriptor goes.
    if (number_ >= 0) close(number_);
    errno = reason;
}

bool write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes.remove_prefix(written);
        } else if (errno == EAGAIN) {
            pollfd writable{.fd = descriptor, .events = POLLOUT, .revents = 0};
            poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

std::optional<std::string> read_file(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return std::nullopt;
    std::string content;
    std::array<char, 4096> block{};
    while (const ssize_t size = read(*file, block.data(), block.size())) {
        if (size < 0 && errno != EINTR) return std::nullopt;
        if (size > 0) content.append(block.data(), size);
    }
    return content;
}

}  // namespace chorus
