#include "machine/cache_lines.hpp"

#include "machine/heap.hpp"
#include "machine/rank.hpp"

namespace chorus::simulation {

void CoreCache::accessed(const void* address, Count bytes, Access access) {
    rank_.take_step();
    const Uncharged uncharged;
    const auto first = reinterpret_cast<std::uintptr_t>(address);
    for (std::uintptr_t number = first / cache_line; bytes > 0 && number * cache_line < first + bytes; ++number) {
        CacheLine& line = lines_[number];
        const bool has_it = access == Access::read ? line.holders.contains(&rank_) : line.writer == &rank_;
        if (!has_it && line.writer != nullptr) fetch(line);
        if (access == Access::write)
            line = {&rank_, {}, std::max(line.path, path), std::max(line.busy_until, rank_.now())};
        line.holders.insert(&rank_);
    }
}

void CoreCache::fetch(CacheLine& line) {
    ++transfers;
    path = line.path = std::max(path, line.path) + 1;
    rank_.busy_until = line.busy_until = std::max(rank_.now(), line.busy_until) + rank_.latency_to(*line.writer);
}

}  // namespace chorus::simulation
