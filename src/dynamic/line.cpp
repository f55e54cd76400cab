#include "dynamic/line.hpp"

#include <sys/socket.h>

#include "base/raw_bytes.hpp"
#include "os/local_socket.hpp"

namespace chorus {
namespace {

/// Precedes each message.
using Length = std::uint16_t;

}  // namespace

void Line::send(std::string_view message) {
    if (message.size() > longest)
        fail(Err::intern, "a first message has {} bytes, more than {}", message.size(), longest);
    std::string output = std::string(raw_bytes(static_cast<Length>(message.size()))).append(message);
    while (!output.empty() && !broken_) {
        const ssize_t sent = ::send(socket(), output.data(), output.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0) {
            output.erase(0, sent);
        } else {
            broken_ = errno != EAGAIN || !wait(POLLOUT, 0);
        }
    }
}

std::optional<std::string> Line::take() {
    while (!broken_) {
        const std::size_t length = input_.size() >= sizeof(Length) ? load<Length>(input_.data()) : 0;
        if (input_.size() >= sizeof(Length) + length) {
            std::string message = input_.substr(sizeof(Length), length);
            input_.erase(0, sizeof(Length) + length);
            return message;
        }
        std::array<char, sizeof(Length) + longest> block;
        const auto receive = [&] { return recv(socket(), block.data(), block.size(), MSG_DONTWAIT); };
        const ssize_t size = length <= longest ? up_to_true_end(receive) : 0;
        if (size < 0 && errno == EAGAIN) break;
        broken_ = size <= 0;
        if (!broken_) input_.append(block.data(), size);
    }
    return std::nullopt;
}

std::optional<std::string> Line::await(Nanoseconds deadline, const Health* group) {
    std::optional<std::string> message = take();
    while (!message && !broken_ && wait(POLLIN, deadline, group)) message = take();
    return message;
}

bool Line::wait(short event, Nanoseconds deadline, const Health* group) const {
    pollfd wanted{.fd = socket(), .events = event};
    return wait_for_answer({&wanted, 1}, deadline, group);
}

}  // namespace chorus
