// Making communicators from others, and from groups. A rank that is left out gets null.
#pragma once

#include "comm/comm.hpp"

namespace chorus {

/// The next child of `parent`, with its error handler; all members of the parent call this. It needs no messages.
Ref<Comm> child_of(Comm& parent, Ref<Group> group, const Ref<Group>& remote_group = {});

/// With the parent's topology and the attributes that ask to be copied, but no hints.
Ref<Comm> duplicate(Comm& parent);

/// A colour may be undefined.
Ref<Comm> split(Comm& parent, int color, int key);

/// `group` is part of the parent's local group.
Ref<Comm> create(Comm& parent, Group& group);

/// Only the members of `group` call this, all with the same `label`. It needs no messages.
Ref<Comm> create_from_group(Group& group, std::uint64_t label);

Ref<Comm> merge(Comm& intercomm, bool high);

std::uint64_t fingerprint_of(std::string_view label);

}  // namespace chorus
