#include "launcher/front_end/input_relay.hpp"

#include <unistd.h>

#include <cerrno>

#include "launcher/processes/child.hpp"

namespace chorus::launcher {
namespace {

constexpr Nanoseconds between_retries = 100 * millisecond;

}  // namespace

InputRelay::InputRelay(EventLoop& loop, std::function<void(Input)> deliver)
    : loop_(loop),
      deliver_(std::move(deliver)),
      input_(loop, STDIN_FILENO, EPOLLIN, [this](std::uint32_t /*events*/) { return read(); }) {
    read_next();
}

bool InputRelay::read() {
    input_.pause();
    Input input;
    errno = 0;
    const auto size = read_some(STDIN_FILENO, input.bytes);
    const bool in_background = !size && errno == EIO && tcgetpgrp(STDIN_FILENO) > 0;
    if (size == 0 || in_background) {
        loop_.set(retry_, now() + between_retries, [this] { read_next(); });
        return false;
    }
    deliver_(std::move(input));
    return true;
}

}  // namespace chorus::launcher
