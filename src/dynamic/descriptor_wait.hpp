// Waiting for sockets and other descriptors, with the worker making progress meanwhile.
#pragma once

#include <poll.h>

#include <span>

#include "base/clock.hpp"
#include "engine/failures.hpp"

namespace chorus {

/// As poll(2). False if none was ready by `deadline`: a time of now(), or 0 for never.
/// If it waits on behalf of a `group`, it fails when that does.
bool wait_for_descriptors(std::span<pollfd> descriptors, Nanoseconds deadline = 0, const Health* group = nullptr);

/// The same, after a moment of polling: on one machine an answer is quicker than setting that up.
bool wait_for_answer(std::span<pollfd> sockets, Nanoseconds deadline = 0, const Health* group = nullptr);

}  // namespace chorus
