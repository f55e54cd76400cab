// Making communicators from others, and from groups. A rank that is left out gets null.
#pragma once

#include "comm/comm.hpp"

namespace chorus {

/// Returns once every member, of both groups if there are two, has called it. The standard does not ask that of a
/// constructor, but the other MPIs wait, and programs rely on that to keep the rounds of a sparse exchange apart.
void await_members(Comm& comm);
Ref<Request> start_awaiting_members(Comm& comm);

/// The next child of `parent`, with its error handler; all members of the parent call this. It needs no messages.
Ref<Comm> child_of(Comm& parent, Ref<Group> group, const Ref<Group>& remote_group = {});

/// The same for one that the program does not see, and so sends no messages on.
Ref<Comm> hidden_child_of(Comm& parent, Ref<Group> group, const Ref<Group>& remote_group = {});

/// With the parent's topology and the attributes that ask to be copied, but no hints. It needs no messages.
Ref<Comm> duplicate(Comm& parent);

// These wait for all the members.

/// A colour may be undefined.
Ref<Comm> split(Comm& parent, int color, int key);

/// `group` is part of the parent's local group.
Ref<Comm> create(Comm& parent, Group& group);

/// Only the members of `group` call this, all with the same `label`. It fails if their `parent` is revoked.
Ref<Comm> create_from_group(Group& group, std::uint64_t label, const Comm* parent = nullptr);

Ref<Comm> merge(Comm& intercomm, bool high);

/// The first steps of freeing or disconnecting: deletes its attributes, and waits for its buffered sends.
void prepare_to_free(Comm& comm);

}  // namespace chorus
