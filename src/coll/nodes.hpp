// The communicators into which one that spans several nodes falls apart.
#pragma once

#include "comm/comm.hpp"
#include "comm/node_layout.hpp"

namespace chorus {

class Nodes : Pinned {
    const Context whole_;

public:
    explicit Nodes(const Comm& whole)
        : whole_(whole.context(Channel::collective)),
          layout(whole.group->layout()),
          local(make<Comm>(mix(whole_, 1 + layout.own_node), layout.local)),
          leaders(layout.leaders ? make<Comm>(mix(whole_, 0), layout.leaders) : nullptr) {}

    /// As NodeLayout::lane, but null for a rank that is in none.
    [[nodiscard]] const Ref<Comm>& lane() const {
        if (!lane_ && local->rank() < layout.fewest_ranks)
            lane_ = make<Comm>(mix(whole_, -local->rank()), layout.lane());
        return lane_;
    }

    const NodeLayout& layout;
    Ref<Comm> local;    ///< This rank's node.
    Ref<Comm> leaders;  ///< The first rank of each node. Null unless this rank is one.

private:
    mutable Ref<Comm> lane_ = leaders;
};

}  // namespace chorus
