// How cache lines move between a node's cores while its ranks meet in a shared area.
//
// A line is transferred to a core that reads it without a valid copy, or writes it after another core has. A core waits
// for one transfer at a time, and a line makes one at a time. Invalidating the readers' copies moves no data, and is
// free.
#pragma once

#include <set>
#include <unordered_map>

#include "base/clock.hpp"
#include "engine/observers.hpp"

namespace chorus::simulation {

class SimulatedRank;

struct CacheLine {
    const SimulatedRank* writer = nullptr;
    std::set<const SimulatedRank*> holders;
    Count path = 0;  ///< As CoreCache::path.
    Nanoseconds busy_until = 0;
};

using CacheLines = std::unordered_map<std::uintptr_t, CacheLine>;

class CoreCache final : public SharedMemoryObserver {
public:
    CoreCache(SimulatedRank& rank, CacheLines& lines) : rank_(rank), lines_(lines) {}

    void accessed(const void* address, Count bytes, Access access) override;

    Count transfers = 0;
    Count path = 0;  ///< The most transfers that had to happen one after another before the rank could get this far.

private:
    void fetch(CacheLine& line);

    SimulatedRank& rank_;
    CacheLines& lines_;
};

}  // namespace chorus::simulation
