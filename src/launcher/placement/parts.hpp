// A host's CPUs as sockets, cores and other parts, and the ones that a list of numbers names.
#pragma once

#include "launcher/common/cpu_request.hpp"

namespace chorus::launcher {

using Parts = std::vector<Cpus>;

/// The CPUs, cut into the parts of the machine that they belong to.
Parts parts_of(const Cpus& cpus, Level level);

/// The parts that `list` names, in its order. Logical numbers count cores, unless `unit` is the hardware thread.
/// Fails if one is not among `cpus`.
Parts parts_listed(const Cpus& cpus, const CpuList& list, Level unit);

/// Those of `cpus` that share a part of that level with one of `chosen`.
Cpus widened(const Cpus& cpus, const Parts& chosen, Level level = Level::hwthread);

/// Such as "cores".
const char* plural_of(Level level);

}  // namespace chorus::launcher
