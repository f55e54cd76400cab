// A communicator that spans several nodes, with one leader on each.
#pragma once

#include "comm/comm.hpp"
#include "comm/node_layout.hpp"

namespace chorus {

struct Nodes : Pinned {
    explicit Nodes(const Comm& whole)
        : layout(whole.group->layout()),
          local(make<Comm>(mix(whole.context(Channel::collective), 1 + layout.own_node), layout.local)),
          leaders(layout.leaders ? make<Comm>(mix(whole.context(Channel::collective), 0), layout.leaders) : nullptr) {}

    const NodeLayout& layout;
    Ref<Comm> local;    ///< This rank's node.
    Ref<Comm> leaders;  ///< Null unless this rank is one.
};

}  // namespace chorus
