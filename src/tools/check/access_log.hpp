// What an origin has done to one target's window since its accesses were last complete there, and which of such
// accesses conflict.
#pragma once

#include <limits>
#include <map>

#include "rma/transfer.hpp"
#include "tools/check/footprint.hpp"
#include "tools/check/records.hpp"
#include "tools/sites.hpp"

namespace chorus::tools {

struct LoggedAccess {
    enum class Effect : std::uint8_t { get, put, atomic_read, update };
    static constexpr Count never = std::numeric_limits<Count>::max();

    int site = 0;  ///< Among those of its log.
    Effect effect = Effect::get;
    rma::Update::Name update{};
    Count element_size = 0;

    // Times on a clock of the origin's. One that fetches is over at the target once its result has come.
    Count issued = 0;
    Count over = never;

    bool has_digest = false;  ///< It is a put or get of one piece, and this is of its data:
    std::uint64_t digest = 0;
    std::vector<AddressRange> ranges;  ///< From the start of the window.

    [[nodiscard]] bool writes() const { return effect == Effect::put || effect == Effect::update; }
    [[nodiscard]] bool atomic() const { return effect >= Effect::atomic_read; }

    auto fields() {
        return std::tie(site, effect, update.value, update.index, update.op, element_size, issued, over, has_digest,
                        digest, ranges);
    }
};

struct AccessLog {
    Rank origin = 0;                 ///< In the job.
    std::vector<std::string> sites;  ///< Encoded.
    std::vector<LoggedAccess> accesses;
    int start = -1;  ///< The site of MPI_Win_start, if that has opened the epoch.
    bool start_asserts_nocheck = false;

    // These stay with the origin.
    std::map<const Site*, int> site_numbers;
    Count unfinished = 0;  ///< How many accesses are not over.
    Count ranges = 0;

    int number_of(const Site& site);
    [[nodiscard]] Party party(int site, std::string deed) const;

    auto fields() { return std::tie(origin, sites, accesses, start, start_asserts_nocheck); }
};

/// Reports the accesses to `target` that conflict, and says whether there is an error among them.
bool report_conflicts(const Window& window, Rank target, std::span<const AccessLog> logs);

/// For a target at the end of an epoch without conflicts: reports it if its memory is not as the accesses left it.
void report_stores(const Window& window, std::span<const AccessLog> logs);

/// "writes bytes 0 to 15 of rank 1"
std::string deed_of(const LoggedAccess& access, AddressRange range, const Window& window, Rank target);

}  // namespace chorus::tools
