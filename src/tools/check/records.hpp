// What ranks report to mpiexec for --check. Ranks are those of MPI_COMM_WORLD.
#pragma once

#include <vector>

#include "base/basics.hpp"
#include "tools/call_site.hpp"

namespace chorus {

/// One rank's share in a finding.
struct Party {
    Rank rank = 0;
    CallSite site;
    std::string deed;  ///< Follows the call's name: "sends 4 MPI_INT to rank 1".
    auto fields() { return std::tie(rank, site, deed); }
};

enum class Severity : std::uint8_t {
    warning,
    error,
    fatal,      ///< The job must end.
    suspicion,  ///< An error if the rank's next answer is part of a deadlock.
};

/// A block of a collective, as its sender or its receiver sees it. The two have the same key.
struct Flow {
    std::uint64_t key = 0;
    std::uint64_t value = 0;
    bool sent = false;
    Rank partner = 0;
    std::string data;
    auto fields() { return std::tie(key, value, sent, partner, data); }
};

struct Finding {
    Severity severity = Severity::error;
    std::string headline;
    std::vector<Party> parties;

    /// When a collective's ranks disagree, each of its `members` reports its own part under the same number.
    std::uint64_t collective = 0;
    int members = 1;
    std::vector<Flow> flows;  ///< If it is about these, of which mpiexec finds one whose ends differ.

    auto fields() { return std::tie(severity, headline, parties, collective, members, flows); }
};

}  // namespace chorus
