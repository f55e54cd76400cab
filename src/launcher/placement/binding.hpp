// Which CPUs each of a host's ranks may run on.
#pragma once

#include <optional>
#include <string>

#include "launcher/common/messages.hpp"
#include "os/cpus.hpp"

namespace chorus::launcher {

/// The CPUs for the rank at `place` among the `ranks` of this host, which will start `threads` threads.
/// `cpus` are those allowed, in topological order.
Cpus cpus_for_rank(const Cpus& cpus, const Binding& binding, int place, int ranks, int threads);

/// A warning, if `cpus` are too few for even one rank to get what `binding` asks for.
std::optional<std::string> shortage_in(const Cpus& cpus, const Binding& binding);

}  // namespace chorus::launcher
