// A simulated node: the memory that its ranks share, and its link to the network.
#pragma once

#include <list>
#include <map>

#include "machine/cache_lines.hpp"
#include "platform/platform.hpp"
#include "runtime/job_page.hpp"

namespace chorus::simulation {

/// Zeroed memory that costs nothing until it is touched. All ranks see it at the same address.
class Region : Pinned {
public:
    explicit Region(Count size);
    ~Region();

    [[nodiscard]] std::byte* data() const { return data_; }
    [[nodiscard]] Count touched_bytes() const;

private:
    std::byte* data_;
    Count size_;
};

class SimulatedNode : Pinned {
public:
    SimulatedNode(std::uint64_t job, int ranks, bool oversubscribed);

    [[nodiscard]] JobPage& page() const { return *reinterpret_cast<JobPage*>(parts_.at(0).data()); }

    // As in Platform.
    std::byte* map(Count offset, Count size);
    std::unique_ptr<SharedMemory> create_memory();
    std::unique_ptr<Mailbox> open_mailbox(std::string_view name);

    /// Of the job's memory on this node.
    [[nodiscard]] Count touched_bytes() const;

    Nanoseconds link_busy_until = 0;
    CacheLines cache_lines;

private:
    class Memory;
    class Box;

    std::map<Count, Region> parts_;  ///< By offset. Every rank asks for the same ones.
    std::map<std::string, Box*, std::less<>> mailboxes_;
};

}  // namespace chorus::simulation
