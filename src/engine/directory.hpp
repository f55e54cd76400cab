// The transports that this process uses, and which of them leads to each peer. Its other functions are in peer.hpp.
#pragma once

namespace chorus {

/// Fills the table of peers with the job's ranks. If the job needs a network, all its ranks call this together.
void open_directory();

/// Waits until the peers have all that this process has sent over a network, and tells them that it may now exit.
void take_leave_of_peers();

}  // namespace chorus
