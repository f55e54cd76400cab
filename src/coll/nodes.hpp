// A communicator that spans several nodes, with one leader on each.
#pragma once

#include <vector>

#include "comm/comm.hpp"

namespace chorus {

struct Nodes : Pinned {
    explicit Nodes(const Comm& whole);

    struct Place {
        int node;   ///< Nodes are numbered in the order of their leaders, which are their first ranks.
        Rank rank;  ///< Within the node.
    };

    std::vector<Place> places;               ///< By rank in the whole.
    std::vector<std::vector<Rank>> members;  ///< By node.

    Ref<Comm> local;    ///< This rank's node.
    Ref<Comm> leaders;  ///< Null unless this rank is one.
};

}  // namespace chorus
