// All the slots that a job was given, and what its ranks have left of them.
#pragma once

#include "launcher/batch/host_choice.hpp"

namespace chorus::launcher {

class Universe {
public:
    /// The map has the placements, and `hosts` has each host once, with its slots.
    Universe(const HostList& hosts, const JobMap& map, const HostChoice& choice);

    /// Fails if some host has more ranks than slots.
    void refuse_oversubscription() const;

    /// The variables from which ranks get MPI_UNIVERSE_SIZE, and the jobs that they spawn their hosts.
    [[nodiscard]] Words variables(bool is_spawned) const;

    /// A line for each host.
    [[nodiscard]] Words describe_slots() const;

private:
    struct Host {
        std::string name;
        Count slots = 0;
        Count ranks = 0;
    };

    std::vector<Host> hosts_;
    std::string launcher_;
};

/// A line for each program of each host.
Words describe_ranks(const JobMap& map);

}  // namespace chorus::launcher
