// The slots of a list of hosts, and the order in which ranks take them.
#pragma once

#include "launcher/options/options.hpp"

namespace chorus::launcher {

using HostNames = std::vector<std::string_view>;

class Slots {
public:
    /// If `per_host` is not 0, each host gets so many slots instead of its own.
    Slots(HostList hosts, int per_host);

    [[nodiscard]] const HostList& hosts() const { return hosts_; }
    [[nodiscard]] int total() const;

    /// The host of each of so many ranks. Each host in its turn takes `per_turn` if it has the slots, and when all are
    /// used up they are handed out again.
    [[nodiscard]] HostNames deal(int ranks, int per_turn) const;

private:
    HostList hosts_;
};

/// The same hosts, each as often, with at most `per_turn` mentions in each of its turns.
HostNames in_turns(const HostNames& dealt, int per_turn);

/// Each host once, in the order of first mention, with the sum of its slots. A mention without any has `otherwise`.
HostList merged(const HostList& hosts, int otherwise);

}  // namespace chorus::launcher
