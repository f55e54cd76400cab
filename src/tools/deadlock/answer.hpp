// What a rank says when mpiexec asks what it is doing. Ranks are those of the job, unless a name says otherwise.
#pragma once

#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "base/basics.hpp"
#include "base/clock.hpp"
#include "process/stack_words.hpp"

namespace chorus {

/// In place of a rank.
inline constexpr Rank anyone = -1;
inline constexpr Rank outsider = -2;  ///< A process of another job.

/// Consecutive ranks.
struct RankRange {
    Rank first;
    int count;
    auto fields() { return std::tie(first, count); }
};

/// One thing that a wait is for, or a message that nothing has received.
struct Need {
    enum class Kind : std::uint8_t { receive, send, collective, other };

    Kind kind;
    std::string what;           ///< A send's length or a nonblocking collective's call; for any other, all there is.
    std::uint64_t context = 0;  ///< The same for all uses of a communicator, on all its members.
    std::string comm;           ///< Its name, or a description.
    int tag = 0;                ///< Negative for any. A collective's counts those before it on the communicator.
    Rank peer = anyone;
    Rank peer_in_comm = anyone;
    std::vector<RankRange> others;  ///< For a need with no single peer: whom it may depend on.

    auto fields() { return std::tie(kind, what, context, comm, tag, peer, peer_in_comm, others); }
};

/// One thread's call.
struct WaitingCall {
    static constexpr std::size_t most_needs = 64;

    std::string call;
    CallStack stack;
    bool polling = false;  ///< The call returns whether or not its needs are met.
    bool one_is_enough = false;
    std::vector<Need> needs;
    Count needs_left_out = 0;

    auto fields() { return std::tie(call, stack, polling, one_is_enough, needs, needs_left_out); }
};

/// A communicator's collectives are counted in this many separate sequences. A tag modulo this says which.
inline constexpr int collective_lanes = 4;

struct CollectivesBegun {
    std::uint64_t context;
    int next_tag;
    auto fields() { return std::tie(context, next_tag); }
};

struct RankAnswer {
    std::uint32_t question = 0;
    std::uint64_t stall = 0;        ///< As in RankState,
    Count balance = 0;              ///< as is this,
    std::uint32_t empty_tests = 0;  ///< and this.
    Nanoseconds cpu_time = 0;       ///< Of the whole process.
    std::string doubt;              ///< Why the rank might go on without another's help: "has an open port". Or empty.
    std::vector<WaitingCall> waits;
    std::vector<Need> unreceived;  ///< The first few that differ, each as the receive that would take it.
    std::vector<CollectivesBegun> collectives;

    auto fields() {
        return std::tie(question, stall, balance, empty_tests, cpu_time, doubt, waits, unreceived, collectives);
    }
};

/// "rank 3", "ranks 0-7, 9".
std::string ranks_in_words(std::vector<Rank> ranks);

std::vector<RankRange> ranges_of(std::vector<Rank> ranks);
std::vector<Rank> ranks_in(const std::vector<RankRange>& ranges);

/// "MPI_Recv at main (ring.c:12)".
std::string call_in_words(const WaitingCall& wait);

/// A line for each of the first few needs. `name_peer` gives the words for a rank of the job.
std::vector<std::string> needs_in_words(const WaitingCall& wait,
                                        const std::function<std::string(Rank)>& name_peer = {});

}  // namespace chorus
