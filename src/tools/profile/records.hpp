// What ranks report to mpiexec for --profile and --trace. Ranks are those of MPI_COMM_WORLD.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "base/basics.hpp"
#include "base/clock.hpp"
#include "tools/profile/packed_sites.hpp"

namespace chorus {

struct SiteTotals {
    Count calls = 0;
    Nanoseconds time = 0;
    Nanoseconds waiting = 0;
    Nanoseconds longest = 0;
    Count bytes = 0;

    void add(const SiteTotals& more) {
        calls += more.calls;
        time += more.time;
        waiting += more.waiting;
        longest = std::max(longest, more.longest);
        bytes += more.bytes;
    }
    auto fields() { return std::tie(calls, time, waiting, longest, bytes); }
};

/// How many neighbouring ranks a profile counts as one. Its traffic grows with the square of the groups.
constexpr int profile_group_size(int job_size) {
    constexpr int most_ranks_apart = 512;
    constexpr int most_groups = 256;  // As many as the page has columns.
    return job_size <= most_ranks_apart ? 1 : static_cast<int>(divide_up(job_size, most_groups));
}

struct Traffic {
    Rank from = 0;  ///< The first of its group,
    Rank to = 0;    ///< as this is.
    Count messages = 0;
    Count bytes = 0;
    Count collective_bytes = 0;
    Count written = 0;  ///< One-sided, into the other's windows,
    Count read = 0;     ///< and out of them.

    void add(const Traffic& more) {
        messages += more.messages;
        bytes += more.bytes;
        collective_bytes += more.collective_bytes;
        written += more.written;
        read += more.read;
    }
    bool operator==(const Traffic&) const = default;
    auto fields() { return std::tie(from, to, messages, bytes, collective_bytes, written, read); }
};

struct AlgorithmUse {
    std::string operation;
    std::string algorithm;
    std::string provider;
    std::string comm;
    int ranks = 0;
    Count calls = 0;
    Count least = 0;  ///< Bytes; negative if the operation has no one size.
    Count most = 0;

    void add(Count more_calls, Count more_least, Count more_most) {
        calls += more_calls;
        least = std::min(least, more_least);
        most = std::max(most, more_most);
    }
    auto fields() { return std::tie(operation, algorithm, provider, comm, ranks, calls, least, most); }
};

struct RankTimes {
    Rank rank = 0;
    Nanoseconds elapsed = 0;  ///< Since MPI first started.
    Nanoseconds in_mpi = 0;
    Nanoseconds waiting = 0;
    bool cut_short = false;  ///< The job is being ended, and the rank has not finalized.
    auto fields() { return std::tie(rank, elapsed, in_mpi, waiting, cut_short); }
};

/// The calls that a group has made at a site.
struct SiteRow {
    int site = 0;
    Rank group = 0;  ///< Its first rank.
    SiteTotals totals;
    auto fields() { return std::tie(site, group, totals); }
};

/// What some ranks have done since their last one. A rank sends its own, and an agent the sum of those below it.
struct Profile {
    std::vector<RankTimes> ranks;
    PackedSites sites;
    std::vector<SiteRow> rows;
    std::vector<Traffic> traffic;
    std::vector<Count> message_sizes;  ///< How many had a size of so many bits.
    std::vector<Count> collective_sizes;
    std::vector<AlgorithmUse> algorithms;
    auto fields() { return std::tie(ranks, sites, rows, traffic, message_sizes, collective_sizes, algorithms); }
};

/// A call, or a run of calls that polled in vain.
struct TraceEvent {
    static constexpr int none = -1;

    Nanoseconds start = 0;
    Nanoseconds duration = 0;
    Nanoseconds waiting = 0;
    Count bytes = 0;
    Count calls = 1;
    int site = 0;
    int thread = 0;
    int comm = none;
    Rank to = none;
    auto fields() { return std::tie(start, duration, waiting, bytes, calls, site, thread, comm, to); }
};

/// The only clock that machines share, as far as they keep it right.
inline Nanoseconds time_of_day() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

struct RankTrace {
    Nanoseconds epoch = 0;  ///< Adding this to a start gives the time of day.
    PackedSites sites;
    std::vector<std::string> comms;
    std::vector<TraceEvent> events;
    Count dropped = 0;  ///< Calls that are left out.
    Nanoseconds longest_dropped = 0;
    auto fields() { return std::tie(epoch, sites, comms, events, dropped, longest_dropped); }
};

}  // namespace chorus
