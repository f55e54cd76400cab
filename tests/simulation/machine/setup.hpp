// What is simulated: the machine's shape, what things cost on it, and what goes wrong.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/basics.hpp"
#include "base/clock.hpp"

namespace chorus::simulation {

inline constexpr int most_ranks = 65536;

struct Shape {
    static Shape even(int nodes, int ranks_per_node) { return {std::vector<int>(nodes, ranks_per_node)}; }

    std::vector<int> nodes{2};  ///< How many ranks each has. Each rank has a core.
    int cores_per_cache = 8;
    int cores_per_numa_domain = 16;
    int cores_per_socket = 32;
    bool round_robin = false;     ///< Ranks are dealt to the nodes in turn, not in blocks.
    bool scattered = false;       ///< A node's ranks are dealt to its NUMA domains in turn.
    bool oversubscribed = false;  ///< The library is told that all nodes share cores. None is in fact shared.
};

/// Round figures for a cluster with a fast network. They are assumptions, not measurements.
struct Costs {
    static constexpr Nanoseconds step = millisecond;

    /// A frame or a wake-up takes one `step`, and all else is free.
    static Costs unit() { return {step, step, step, step, step, 0, 0, 0, 0, 0, 0}; }

    // Moving a cache line between two cores, by the smallest part of the node that has both.
    Nanoseconds within_cache = 40;
    Nanoseconds within_numa_domain = 80;
    Nanoseconds within_socket = 120;
    Nanoseconds within_node = 250;
    Nanoseconds network_latency = 1500;

    Nanoseconds per_frame = 30;        ///< Keeps the sender busy, and later the receiver.
    Nanoseconds copy_per_kib = 100;    ///< The same, for a payload in shared memory. CMA pays it once.
    Nanoseconds network_per_kib = 80;  ///< Keeps the sending node's link busy.
    Nanoseconds cma_call = microsecond;
    Nanoseconds launcher_request = 100 * microsecond;
    Nanoseconds jitter = 10;  ///< The most that the seed adds to a frame's latency.
};

/// A step is a frame that the rank sends, an access to a shared area's flags, a copy by CMA, a wake-up or a pause.
struct Death {
    Rank rank;
    Count step;  ///< Counted from the start of its program. It dies in the middle of that one.
};

/// Chances are from 0 to 1.
struct Faults {
    /// All that the library has to get over without an error.
    static Faults survivable() { return {.delay = 0.05, .refusal = 0.05, .descheduling = 0.02, .cma_failure = 0.2}; }

    double delay = 0;         ///< That a frame is late, and with it those behind it.
    double refusal = 0;       ///< That a link refuses a frame for which it has room.
    double descheduling = 0;  ///< That a rank loses its core for a while when it sleeps or yields.
    double cma_failure = 0;   ///< That a copy stops half way.
    Nanoseconds longest_delay = 200 * microsecond;
    bool no_shared_memory = false;  ///< None is to be had for windows.

    std::optional<std::pair<Rank, Rank>> lost_link;  ///< Frames from the first to the second vanish.
    std::optional<Rank> dead_rank;                   ///< It never runs again.
    Nanoseconds lost_after = 0;                      ///< When those two happen, from the start.

    /// If there are any, the job is fault-tolerant, and each rank hears of each at a time of its own.
    std::vector<Death> deaths;
};

struct Setup {
    Shape shape;
    std::uint64_t seed = 1;
    Costs costs;
    Faults faults;
    std::vector<std::pair<std::string, std::string>> parameters;  ///< The library's, by name.

    int window = 16;           ///< How many frames may be on their way from one rank to another.
    bool bulk_data = true;     ///< The network takes long payloads, and sends them from the caller's memory.
    bool pins_memory = false;  ///< Like a network card, it cannot give that memory back early.
    bool rma_reads = false;    ///< A receiver's link reads long messages from the sender's memory.
    bool exact_heap = false;   ///< Keeps ranks from recycling one another's memory, which takes time.
    bool cache_lines = false;  ///< Counts and charges the transfers of a shared area's flags. See CoreCache.
    Nanoseconds time_limit = 20 * second;
};

}  // namespace chorus::simulation
