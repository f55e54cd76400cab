// A rank's first communicators, and its last steps.
#pragma once

#include "comm/comm.hpp"

namespace chorus {

/// MPI_COMM_WORLD or MPI_COMM_SELF, by its number. It needs no messages.
Ref<Comm> make_predefined_comm(Worker& worker, Number number);

/// Afterwards no peer needs anything more from this rank.
void finish_sending(Worker& worker);

/// MPI_Finalize's part that involves the other ranks: returns once all of them have called it.
void finish_world(Comm& world);

/// For when the rank's last user of MPI leaves. It may then exit, or start again.
/// `after_world` says that finish_world() has just returned.
void shut_down(Worker& worker, bool after_world);

}  // namespace chorus
