// Where `chorus status` finds a job: a local socket of its mpiexec, which answers a connection with one message that
// has the text attached as a file. `chorus checkpoint` has a socket of the same kind.
#pragma once

#include <unistd.h>

#include <string>

#include "base/clock.hpp"
#include "base/raw_bytes.hpp"
#include "base/text.hpp"

namespace chorus {

/// So that starting up, and a job that is over by then, pay nothing.
inline constexpr Nanoseconds sockets_open_after = 100 * millisecond;

inline std::string status_socket_prefix() { return text("status/{}/", geteuid()); }
inline std::string checkpoint_socket_prefix() { return text("checkpoint/{}/", geteuid()); }

/// The name goes on with the numbers of mpiexec's two processes, and a random one so that nobody can take it first.
inline std::string own_socket_name(std::string_view prefix) {
    return text("{}{}/{}/{:x}", prefix, getppid(), getpid(), draw_random<std::uint64_t>());
}

// A request for a checkpoint is one of the first two, and the folder. Its answer is one of the others, and a line.
// A job may be of an earlier release than the command, so these never change.
inline constexpr char and_go_on = 'c';
inline constexpr char and_stop = 's';
inline constexpr char was_saved = '+';
inline constexpr char was_refused = '-';

}  // namespace chorus
