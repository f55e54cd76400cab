// Hosts that are containers on one machine may all have the same CPUs. If each has more ranks than that, each would
// spread its own over all of them, and so mix them with every other host's. Instead their ranks are dealt together, as
// those of one host are. The hosts learn of each other with the addresses, so this costs no message.
#pragma once

#include <set>

#include "launcher/host/rank_starter.hpp"

namespace chorus::launcher {

class SharedCpus {
public:
    explicit SharedCpus(const RankStarter& starter);

    /// Tells this host's ranks where to move, if the news shows more hosts with its CPUs.
    void hear(const Addresses& news);

    /// Of the kernel and the CPUs. Zero unless the host has more ranks than CPUs, and mpiexec has chosen their places.
    const std::uint64_t fingerprint;

private:
    const RankStarter& starter_;
    std::set<int> hosts_;  ///< Those that have the same fingerprint.
};

}  // namespace chorus::launcher
