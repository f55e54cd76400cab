// Joining two groups, whose members may belong to any jobs and need not have met.
#pragma once

#include <functional>

#include "comm/comm.hpp"

namespace chorus {

/// How one group's leader reaches the other's.
struct Bridge {
    PeerId other_leader;
    Envelope outgoing;
    Envelope incoming;
    const Comm* via = nullptr;  ///< The communicator that those belong to, if any.
};

enum class Meeting : std::uint8_t {
    arranged,  ///< The other leader waits for this one, and has to be told if this group cannot come.
    sought,    ///< Making the bridge finds it, or starts it.
};

/// Only the leader calls `make_bridge`. If that fails, so does every member of its group.
Ref<Comm> create_intercomm(Comm& local, Rank leader, Meeting meeting, const std::function<Bridge()>& make_bridge);

/// Gives every rank the root's `bytes`, whatever their length.
void broadcast(Comm& comm, std::string& bytes, Rank root);

/// Whether this process has met one of that job's, and not let go of it.
bool connected_to(const Worker& worker, std::uint64_t other_job);

/// Lets go of the processes of other jobs that are in no communicator any more, except perhaps `leaving`.
void forget_guests(Worker& worker, const Comm* leaving);

}  // namespace chorus
