// Which CPUs each of a host's ranks may run on.
#pragma once

#include <span>

#include "launcher/common/messages.hpp"

namespace chorus::launcher {

class HostBinding {
public:
    /// `allowed` is in topological order, and `ranks` are this host's. Fails if `binding` lists a CPU that is not
    /// there.
    HostBinding(const Cpus& allowed, const Binding& binding, std::span<const Rank> ranks);

    /// Those that the ranks share.
    [[nodiscard]] const Cpus& cpus() const { return cpus_; }

    /// For a rank that will start so many threads.
    [[nodiscard]] const Cpus& cpus_for(int local_rank, int threads) const;

    /// On what this host cannot give.
    [[nodiscard]] const Words& warnings() const { return warnings_; }

private:
    Cpus cpus_;
    std::vector<Cpus> shares_;  ///< By local rank.
    bool binds_regardless_;     ///< Of the ranks' threads.
    Words warnings_;
};

/// How many parts of that level have CPUs that `binding` may use.
int count_parts(const Cpus& allowed, const Binding& binding, Level level);

}  // namespace chorus::launcher
