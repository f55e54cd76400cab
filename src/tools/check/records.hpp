// What ranks report to mpiexec for --check. Ranks are those of MPI_COMM_WORLD.
#pragma once

#include <array>
#include <string_view>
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

/// The kinds of finding, which a suppressions file calls by their `mistake_names`.
enum class Mistake : std::uint8_t {
    collective,
    types,
    truncation,
    buffering,
    changed_buffer,
    overlap,
    self_overlap,
    freed_receive,
    conflict,
    epoch,
    assertion,
    window_memory,
    leak,
    unreceived,
};

inline constexpr auto mistake_names = std::to_array<std::string_view>(
    {"collective", "types", "truncation", "buffering", "changed-buffer", "overlap", "self-overlap", "freed-receive",
     "conflict", "epoch", "assertion", "window-memory", "leak", "unreceived"});
static_assert(mistake_names.size() == static_cast<std::size_t>(Mistake::unreceived) + 1);

inline std::string_view name_of(Mistake mistake) { return mistake_names.at(static_cast<std::size_t>(mistake)); }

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
    Mistake mistake = Mistake::collective;
    Severity severity = Severity::error;
    std::string headline;
    std::vector<Party> parties;

    /// When a collective's ranks disagree, each of its `members` reports its own part under the same number.
    std::uint64_t collective = 0;
    int members = 1;
    std::vector<Flow> flows;  ///< If it is about these, of which mpiexec finds one whose ends differ.

    auto fields() { return std::tie(mistake, severity, headline, parties, collective, members, flows); }
};

}  // namespace chorus
