// The numbers that shape a worker's waiting and its protocols.
#pragma once

#include "base/clock.hpp"
#include "runtime/job.hpp"

namespace chorus {

struct Tuning {
    /// From the parameters, and from whether the job's ranks on this node outnumber its CPUs.
    explicit Tuning(const Job& job);

    // Waiting.
    Nanoseconds spin_time;
    Nanoseconds yield_time;
    Nanoseconds
        turns_time;  ///< After this and a few yields it stops sooner, because each takes a turn from a busy rank.
    static constexpr int few_yields = 4;
    int brief_polls;      ///< How often to look at a flag before going through the engine.
    int tests_per_yield;  ///< A program that keeps testing in vain is waiting, and should let others run.
    static constexpr int polls_per_clock_read = 32;
    static constexpr int polls_per_relax = 4;  ///< That takes longer than a poll, and a message may come meanwhile.
    int frames_per_catch_up = 4096;
    Count long_stream = 128;  ///< Awaited messages, beside which a head start for their senders costs nothing.
    Nanoseconds stream_head_start;
    Nanoseconds longest_before_stall = 100 * millisecond;  ///< However long the parameters let a wait spin and yield.
    Nanoseconds side_patience = 10 * microsecond;  ///< How long a wait spins on a side, before it polls all workers.
    Nanoseconds survey_interval = millisecond;     ///< How often some thread does that in any case,
    Nanoseconds survey_interval_in_tests = 200 * microsecond;  ///< or if it only tests, and so never loses patience,
    int polls_per_survey = 32;                                 ///< and for how long while they have work.

    // Messages.
    Count eager_limit;
    Count eager_in_pieces_limit = 0;  ///< Through shared memory, while there is room.
    Count network_eager_limit;
    Count unexpected_limit;
    int sends_per_poll = 256;  ///< A rank whose sends all go at once would never see a request to hold back.

    /// Chunks are copied twice, but within the caches, with no system call, and by two cores at once. One copy by CMA
    /// wins only where that does not hold.
    Count cma_from;                     ///< Because the sender is away computing.
    Count cma_exchange_from = 4 * MiB;  ///< Because the receiver has as much to send, and it has outgrown the caches.
    Count cma_crowded_from;             ///< The same for ranks that share CPUs, of all that they send.
    Count cma_per_turn = 16 * KiB;      ///< Because the sender has to wait for a turn of each rank on its CPU.
    Nanoseconds chunk_patience = 200 * microsecond;  ///< Because the sender has left before it sent all the chunks.
    Count rma_cma_from = 16 * KiB;                   ///< For one-sided access, unless the target is idle.

    // Collectives.
    bool task_switch_per_step;   ///< Each step that waits for another rank costs one, so few large steps are best.
    bool level_by_level;         ///< A node's ranks meet in a tree that follows its caches and NUMA domains.
    Nanoseconds relay_patience;  ///< How long the blocks for a node wait for those of slower ranks.
    Count alltoall_stream_from;  ///< The bytes that each rank has to send for an alltoall to pass through shared cells.
    Count split_gather_limit;

    bool logs_connections;
};

}  // namespace chorus
