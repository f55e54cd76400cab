// Where `chorus status` finds a job: a local socket of its mpiexec, which answers a connection with one message that
// has the text attached as a file.
#pragma once

#include <unistd.h>

#include <string>

#include "base/text.hpp"

namespace chorus {

/// The name goes on with the numbers of mpiexec's two processes, and a random one so that nobody can take it first.
inline std::string status_socket_prefix() { return text("status/{}/", geteuid()); }

}  // namespace chorus
