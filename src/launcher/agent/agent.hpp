// `mpiexec --agent`: runs the ranks of another host, and reaches the hosts below it, on its parent's orders.
#pragma once

#include <span>
#include <string>

namespace chorus::launcher {

/// `arguments` follow the flag, and say how to meet the parent; see tree/logins.hpp.
[[noreturn]] void run_agent(std::span<const std::string> arguments);

}  // namespace chorus::launcher
