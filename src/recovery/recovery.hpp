// What a program does about failures, and what the library does so that it can: the calls of user-level failure
// mitigation (ULFM). engine/failures.hpp says how failures become known.
#pragma once

#include "comm/comm.hpp"

namespace chorus::recovery {

/// Before any peer can send this rank a frame.
void set_up(Worker& worker);

void revoke(const Comm& comm);

/// The dead members that are known here, in the order in which they became so; the first `most` of them.
Ref<Group> failed_members(const Comm& comm, int most);

/// Acknowledges at least the first `count` of those, after which they no longer interrupt wildcard receives.
void acknowledge(Comm& comm, int count);

// These two are collective, work on a communicator that has failed or been revoked, and have yet to be started.

/// Replaces `flag`, which has to outlast the request, by the AND of the partners' flags. Fails on all members or none:
/// if any has not acknowledged the death of one that takes no part.
Ref<Request> agree(Comm& comm, int& flag);

/// `survivors` gets its members when the request is done. If a whole remote group has died, it is then revoked.
Ref<Request> shrink(Comm& comm, Ref<Comm>& survivors);

/// In a fault-tolerant job: connects to those that are of other jobs, because only that tells of their deaths.
void watch_guests(const Group& group);

/// For the end of MPI. Says whether it has waited until all live ranks have come so far, as it does in a
/// fault-tolerant job if they have a `world`, or may yet ask for the decision of an agreement.
bool take_leave(Worker& worker, bool world);

}  // namespace chorus::recovery
