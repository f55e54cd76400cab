// Connecting groups that share no communicator, and parting them.
//
// Accepting, connecting and spawning are all create_intercomm, and differ only in how the root makes its bridge. So the
// root's call alone decides the role of its group.
#pragma once

#include "construct/intercommunicators.hpp"

namespace chorus {

Bridge accept_at(std::string_view port_name, const Comm& local);
Bridge connect_to(std::string_view port_name, const Hints& hints, const Comm& local);

/// To the process at the other end of a connected socket, which is left as it was.
Bridge join_over(int socket);

/// Returns once all members of both groups have called it. Only the root calls `make_bridge`.
Ref<Comm> meet_group(Comm& local, Rank root, const std::function<Bridge()>& make_bridge);

/// Returns once all members have called it, and nothing is under way on `comm`.
void quiesce(Comm& comm);

/// Lets go of the processes and spawned jobs that no communicator leads to, except perhaps `leaving`.
void drop_unused_connections(const Comm* leaving = nullptr);

/// Closes the ports, withdraws the names and waits for the spawned jobs that are still connected.
void end_connections();

}  // namespace chorus
